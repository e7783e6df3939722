#include "bench/workloads/executor/kernels.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "bench/workloads/workload.h"

enum { MAX_COUNTING_THREADS = 1024, SUBMITTERS = 4, MAX_CALLS_PER_MS = 10000 };
enum { POLL_MICROSECONDS = 50, PATIENT_POLLS = 20000 };
enum { IDLE_MICROSECONDS = 2000, SETTLE_MICROSECONDS = 5000 };

/* One shared counter would have the workers fight over its cache line. */
static struct { alignas(128) _Atomic int64_t tasks; } counts[MAX_COUNTING_THREADS];
static atomic_uint counts_in_use;

void count_task(void *unused) {
  static _Thread_local _Atomic int64_t *own;
  if (!own) {
    unsigned index = atomic_fetch_add(&counts_in_use, 1);
    if (index >= MAX_COUNTING_THREADS) errx(1, "over %d threads ran tasks", MAX_COUNTING_THREADS);
    own = &counts[index].tasks;
  }
  int64_t tasks = atomic_load_explicit(own, memory_order_relaxed);
  atomic_store_explicit(own, tasks + 1, memory_order_relaxed);
}

static int64_t tasks_ever_run(void) {
  int64_t total = 0;
  for (unsigned i = 0; i < counts_in_use; i++) total += counts[i].tasks;
  return total;
}

int64_t await_tasks(int64_t tasks) {
  static int64_t earlier;
  int64_t ran = tasks_ever_run() - earlier;
  for (int stalls = 0; ran < tasks && stalls < PATIENT_POLLS;) {
    usleep(POLL_MICROSECONDS);
    int64_t latest = tasks_ever_run() - earlier;
    stalls = latest == ran ? stalls + 1 : 0;
    ran = latest;
  }
  earlier += ran;
  return ran;
}

int64_t flood_from_one_thread(submit_tasks *submit, int64_t tasks) {
  submit(tasks);
  return await_tasks(tasks);
}

typedef struct {
  pthread_t thread;
  submit_tasks *submit;
  int64_t tasks;
} submitter;

static void *submit_share(void *argument) {
  const submitter *self = argument;
  self->submit(self->tasks);
  return NULL;
}

int64_t flood_from_four_threads(submit_tasks *submit, int64_t tasks) {
  submitter all[SUBMITTERS];
  for (int i = 0; i < SUBMITTERS; i++) {
    all[i] = (submitter){.submit = submit, .tasks = (tasks + i) / SUBMITTERS};
    all[i].thread = bench_start_thread(submit_share, &all[i]);
  }
  for (int i = 0; i < SUBMITTERS; i++) pthread_join(all[i].thread, NULL);
  return await_tasks(tasks);
}

int64_t nanoseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int compare_latencies(const void *a, const void *b) {
  int64_t difference = *(const int64_t *)a - *(const int64_t *)b;
  return (difference > 0) - (difference < 0);
}

/* The kernel's account of a thread lags until it sleeps. Pausing also charges for a last spin. */
static int64_t settled_cpu_time(void) {
  usleep(SETTLE_MICROSECONDS);
  return nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
}

/* Stops after `most` calls, or once their latencies add up to the budget. Returns the wrong ones.
 */
static int64_t measure(int64_t (*probe)(void), int64_t most, int64_t budget_ns) {
  int64_t *latencies = bench_allocate((size_t)most, sizeof *latencies);
  int64_t count = 0;
  int64_t wrong = 0;
  int64_t total = 0;
  int64_t cpu_start = settled_cpu_time();
  do {
    latencies[count] = probe();
    wrong += latencies[count] < 0;
    total += latencies[count];
  } while (++count < most && total < budget_ns);
  bench_report("cpu_us", (double)(settled_cpu_time() - cpu_start) / 1e3 / (double)count);

  qsort(latencies, (size_t)count, sizeof *latencies, compare_latencies);
  int64_t median = latencies[count / 2];
  int64_t tail = latencies[count * 99 / 100];
  bench_report("mean_us", (double)total / 1e3 / (double)count);
  bench_report("p50_us", (double)median / 1e3);
  bench_report("p99_us", (double)tail / 1e3);
  free(latencies);
  return wrong;
}

int64_t report_latencies(int64_t (*probe)(void), int64_t count) {
  return count - measure(probe, count, INT64_MAX);
}

int64_t report_latencies_for(int64_t (*probe)(void), int64_t ms) {
  return ms - measure(probe, ms * MAX_CALLS_PER_MS, ms * 1000000);
}

static round_trip *trip_under_test;
static _Thread_local bool is_waiter;

static int shared_cpu = -1;

/* Pinning from within the task works with any runtime, whichever thread it chooses. */
static void move_to_shared_cpu(void) {
  static _Thread_local bool has_moved;
  if (shared_cpu < 0 || has_moved) return;
  bench_pin_thread(shared_cpu);
  has_moved = true;
}

bool runs_elsewhere(void) {
  move_to_shared_cpu();
  return !is_waiter;
}

static int64_t time_trip(void) {
  is_waiter = true;
  int64_t start = nanoseconds(CLOCK_MONOTONIC);
  return trip_under_test() ? nanoseconds(CLOCK_MONOTONIC) - start : -1;
}

static int64_t idle_and_time_trip(void) {
  usleep(IDLE_MICROSECONDS);
  return time_trip();
}

int64_t trips_back_to_back(round_trip *trip, int64_t trips) {
  trip_under_test = trip;
  return report_latencies(time_trip, trips);
}

int64_t trips_after_idling(round_trip *trip, int64_t trips) {
  trip_under_test = trip;
  return report_latencies(idle_and_time_trip, trips);
}

int64_t trips_for(round_trip *trip, int64_t ms) {
  trip_under_test = trip;
  return report_latencies_for(time_trip, ms);
}

static void *make_pinned_trips(void *trips) {
  move_to_shared_cpu();
  *(int64_t *)trips = report_latencies(time_trip, *(int64_t *)trips);
  return NULL;
}

/* The main thread stays unpinned, or a runtime could conclude that the process has only one CPU. */
int64_t trips_on_one_cpu(round_trip *trip, int64_t trips) {
  trip_under_test = trip;
  if (shared_cpu < 0) shared_cpu = sched_getcpu();
  if (shared_cpu < 0) err(1, "sched_getcpu");
  pthread_join(bench_start_thread(make_pinned_trips, &trips), NULL);
  return trips;
}
