#include "bench/latency/load.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/workloads/workload.h"

/* In `mixed` five tasks are blocked on average, so that seven workers can keep up. */
const load built_in_loads[BUILT_IN_LOADS] = {
    {.name = "sleepers", .burst = 10, .block = 500 * MILLISECOND, .blocking_percent = 100},
    {.name = "short", .rate = 4000, .duration = 1500 * MILLISECOND, .cpu = 100 * MICROSECOND},
    {.name = "mixed",
     .rate = 2000,
     .duration = 2 * SECOND,
     .cpu = 100 * MICROSECOND,
     .block = 50 * MILLISECOND,
     .blocking_percent = 5},
};

size_t load_task_count(const load *of) {
  return (size_t)(of->burst ? of->burst : llround(of->rate * (double)of->duration / SECOND));
}

static int compare_due(const void *a, const void *b) {
  int64_t difference = ((const task *)a)->due - ((const task *)b)->due;
  return (difference > 0) - (difference < 0);
}

/* Independent uniform arrivals are a Poisson stream with an exact count. */
schedule load_schedule(const load *of, int64_t cap) {
  size_t count = load_task_count(of);
  size_t blocking = (size_t)ceil((double)count * of->blocking_percent / 100);
  unsigned short seed[3] = {1, 2, 3};
  task *tasks = bench_allocate(count, sizeof *tasks);
  for (size_t i = 0; i < count; i++) {
    tasks[i] = (task){.due = (int64_t)(erand48(seed) * (double)of->duration),
                      .cpu = of->cpu,
                      .block = i < blocking ? of->block : 0};
  }
  qsort(tasks, count, sizeof *tasks, compare_due);
  if (cap == 0) cap = 5 * SECOND + 2 * (of->cpu + of->block);
  return (schedule){{(int64_t)count, tasks[count - 1].due + cap}, tasks};
}

load_description load_describe(const load *of) {
  char arrivals[64];
  char blocking[64] = "";
  if (of->burst) {
    snprintf(arrivals, sizeof arrivals, "%zu tasks at once", load_task_count(of));
  } else {
    snprintf(arrivals, sizeof arrivals, "%g tasks a second for %g s", of->rate,
             (double)of->duration / SECOND);
  }
  if (of->block) {
    snprintf(blocking, sizeof blocking, ", %g%% block for %g ms", of->blocking_percent,
             (double)of->block / MILLISECOND);
  }
  load_description described;
  snprintf(described.text, sizeof described.text, "%.56s, %g ms of CPU each%.56s", arrivals,
           (double)of->cpu / MILLISECOND, blocking);
  return described;
}
