// What the scheduler does for each task does not grow in step with the pool.
#include <criterion/criterion.h>

#include "tests/scaling/workloads.h"

// A scheduler in which each sleeper visits every busy thread makes 300 attempts for each task.
static const double limits[EVENTS] = {
    [STEAL_ATTEMPT] = 100, [SLOT_VISIT] = 100, [WAKE_UP] = 2, [BARRIER] = 2};

Test(growth, the_cost_of_a_task_stays_bounded_with_256_workers) {
  for (const struct workload *workload = workloads; workload->name; workload++) {
    struct costs costs = measure(workload, 256, 1);
    for (int event = 0; event < EVENTS; event++) {
      cr_expect_lt(costs.per_task[event], limits[event], "%s: event %d happens %.1f times a task",
                   workload->name, event, costs.per_task[event]);
    }
  }
}
