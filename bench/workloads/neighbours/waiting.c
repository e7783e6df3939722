/* What a runtime takes from its neighbours while it has next to nothing to compute. */
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#include "bench/workloads/executor/executors.h"
#include "bench/workloads/executor/kernels.h"
#include "bench/workloads/neighbours/kernels.h"
#include "bench/workloads/workload.h"

enum { LEAD_NS = 20000000, LEAD_NS_PER_TASK = 1000 };
enum { POLL_MICROSECONDS = 10000, RESUME_MICROSECONDS = 500000, BLOCKED_MICROSECONDS = 500000 };

static void report_core_percent(void (*wait)(void)) {
  int64_t start = nanoseconds(CLOCK_MONOTONIC);
  int64_t cpu_start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  wait();
  int64_t cpu = nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start;
  bench_report("core_percent", 100 * (double)cpu / (double)(nanoseconds(CLOCK_MONOTONIC) - start));
}

/* Periodic tasks. */

static sem_t edge; /* posted at the first and the last beat that is measured */
static _Atomic int64_t beats, last_beat;

int64_t begin_beats(int64_t tasks) {
  sem_init(&edge, 0, 0);
  beats = 0;
  last_beat = (tasks + 3) / 4;
  return nanoseconds(CLOCK_MONOTONIC) + LEAD_NS + tasks * LEAD_NS_PER_TASK;
}

void beat(void) {
  int64_t index = beats++;
  if (index == 0 || index == last_beat) sem_post(&edge);
}

static void await_edge(void) {
  while (sem_wait(&edge) != 0) continue;
}

void measure_beats(void) {
  await_edge();
  report_core_percent(await_edge);
}

static int run_beat(void *unused, uint64_t missed) {
  beat();
  return 0;
}

/* Each run has series of its own: lasting ones would fall behind while the process is stopped. */
static int64_t run_series(int64_t tasks, void *handles) {
  filch_future **series = handles;
  filch_periodic periodic = FILCH_PERIODIC_INIT;
  periodic.fn = run_beat;
  periodic.period_ns = PERIOD_NS;
  int64_t first = begin_beats(tasks);
  for (int64_t i = 0; i < tasks; i++) {
    periodic.initial_delay_ns = beat_time(first, i, tasks) - filch_now();
    MUST(filch_schedule_periodic(bench_executor, &periodic, &series[i]));
  }
  measure_beats();
  int64_t cancelled = cancel_all(series, tasks);
  /* The only worker is past any beat that was under way once it has run another task. */
  execute_tasks(1);
  await_tasks(1);
  return cancelled;
}

BENCH_WORKLOAD(periodic_tasks) = {
    .suite = "neighbours",
    .name = "periodic",
    .summary = "SIZE empty tasks with a period of 1 s, spread evenly",
    .default_size = 10000,
    .max_size = 1000000,
    .threads = 1,
    .metrics = {"core_percent"},
    .expected = one_for_each,
    .filch_create = start_executor_with_handles,
    .filch = run_series,
};

/* One task and one timer. */

BENCH_WORKLOAD(one_task) = {
    .suite = "neighbours",
    .name = "one-task",
    .summary = "the CPU time of round-trip-idle",
    .default_size = 60,
    .max_size = 1000000,
    .threads = 1,
    .metrics = {"cpu_us"},
    .same_job_as = "round-trip-idle",
};

BENCH_WORKLOAD(one_timer) = {
    .suite = "neighbours",
    .name = "one-timer",
    .summary = "the CPU time of timer-lateness",
    .default_size = 100000,
    .max_size = 100000000,
    .threads = 1,
    .metrics = {"cpu_us"},
    .same_job_as = "timer-lateness",
};

/* A pool that cannot go on. */

static void block_for_ever(void *unused) {
  for (;;) pause();
}

static filch_metrics common_metrics(void) {
  filch_metrics metrics = FILCH_METRICS_INIT;
  MUST(filch_pool_metrics(NULL, &metrics));
  return metrics;
}

static void *block_common_pool(int64_t waiting) {
  size_common_pool(waiting);
  int64_t tasks = 1 + FILCH_DEFAULT_MAX_SPARES + waiting;
  for (int64_t i = 0; i < tasks; i++) MUST(filch_execute(NULL, block_for_ever, NULL));
  while ((int64_t)common_metrics().queued > waiting) usleep(POLL_MICROSECONDS);
  return NULL;
}

static void stand_by(void) { usleep(BLOCKED_MICROSECONDS); }

static int64_t watch_blocked_pool(int64_t waiting, void *data) {
  /* The driver's SIGCONT wakes every thread once, and the stall watch then asks about each. */
  usleep(RESUME_MICROSECONDS);
  report_core_percent(stand_by);
  return (int64_t)common_metrics().queued;
}

BENCH_WORKLOAD(blocked) = {
    .suite = "neighbours",
    .name = "all-blocked",
    .summary = "SIZE tasks wait for a common pool that is blocked, at its cap on spares",
    .default_size = 50,
    .max_size = 1000000,
    .threads = 1,
    .metrics = {"core_percent"},
    .expected = one_for_each,
    .filch_create = block_common_pool,
    .filch = watch_blocked_pool,
};
