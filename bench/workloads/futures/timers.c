/* What timers cost that never fire, and how late one is that does. */
#include "bench/workloads/executor/executors.h"
#include "bench/workloads/executor/kernels.h"
#include "bench/workloads/workload.h"

enum { SHORT_DELAY_NS = 1000000, SHORT_TIMERS = 400 };

static int64_t arm_and_cancel(int64_t count, void *timers) {
  arm_distant_timers(timers, count);
  return cancel_all(timers, count);
}

BENCH_WORKLOAD(unused_timers) = {
    .suite = "futures",
    .name = "timers",
    .summary = "arm SIZE timers, then cancel them",
    .default_size = 1000000,
    .max_size = 100000000,
    .threads = 1,
    .metrics = {"time_ms", NS_PER_ITEM},
    .expected = one_for_each,
    .filch_create = start_executor_with_handles,
    .filch = arm_and_cancel,
};

static int read_clock(void *now, void **result) {
  *(int64_t *)now = filch_now();
  return 0;
}

/* A timer that fires early has a negative lateness, which makes the answer wrong. */
static int64_t time_one_timer(void) {
  int64_t fired = 0;
  filch_callable task = {.fn = read_clock, .arg = &fired};
  filch_future *timer = NULL;
  int64_t deadline = filch_now() + SHORT_DELAY_NS;
  MUST(filch_schedule(bench_executor, &task, SHORT_DELAY_NS, &timer));
  MUST(filch_future_get(timer, FILCH_FOREVER, NULL));
  filch_future_release(timer);
  return fired - deadline;
}

static void *arm_the_others(int64_t pending) {
  filch_future **timers = start_executor_with_handles(pending);
  arm_distant_timers(timers, pending);
  return timers;
}

static int64_t all_short_timers(int64_t pending) { return SHORT_TIMERS; }

static int64_t time_short_timers(int64_t pending, void *data) {
  return report_latencies(time_one_timer, SHORT_TIMERS);
}

BENCH_WORKLOAD(timer_lateness) = {
    .suite = "futures",
    .name = "timer-lateness",
    .summary = "lateness of 1 ms timers, with SIZE others pending",
    .default_size = 100000,
    .max_size = 100000000,
    .threads = 1,
    .metrics = {"p50_us", "p99_us", "cpu_us"},
    .expected = all_short_timers,
    .filch_create = arm_the_others,
    .filch = time_short_timers,
};
