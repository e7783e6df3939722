#include "bench/workloads/executor/kernels.h"

#include <err.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "bench/workloads/workload.h"

enum { MAX_COUNTING_THREADS = 1024, SUBMITTERS = 4 };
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
    if (pthread_create(&all[i].thread, NULL, submit_share, &all[i]) != 0) {
      errx(1, "cannot start a submitting thread");
    }
  }
  for (int i = 0; i < SUBMITTERS; i++) pthread_join(all[i].thread, NULL);
  return await_tasks(tasks);
}

static int64_t nanoseconds(clockid_t clock) {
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

int64_t report_latencies(int64_t (*probe)(void), int64_t count) {
  int64_t *latencies = bench_allocate((size_t)count, sizeof *latencies);
  int64_t sound = 0;
  int64_t cpu_start = settled_cpu_time();
  for (int64_t i = 0; i < count; i++) {
    latencies[i] = probe();
    sound += latencies[i] >= 0;
  }
  bench_report("cpu_us", (double)(settled_cpu_time() - cpu_start) / 1e3 / (double)count);

  qsort(latencies, (size_t)count, sizeof *latencies, compare_latencies);
  int64_t median = latencies[count / 2];
  int64_t tail = latencies[count * 99 / 100];
  bench_report("p50_us", (double)median / 1e3);
  bench_report("p99_us", (double)tail / 1e3);
  free(latencies);
  return sound;
}

static round_trip *trip_under_test;
static _Thread_local bool is_waiter;

bool runs_elsewhere(void) { return !is_waiter; }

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
