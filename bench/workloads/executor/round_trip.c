/* The time from submitting a task to having its result. */
#include "bench/workloads/executor/executors.h"
#include "bench/workloads/executor/kernels.h"
#include "bench/workloads/workload.h"

static int check_thread(void *unused, void **result) {
  *result = (void *)(uintptr_t)runs_elsewhere();
  return 0;
}

static bool trip(void) {
  filch_future *future = NULL;
  void *result = NULL;
  MUST(filch_submit(bench_executor, check_thread, NULL, &future));
  MUST(filch_future_get(future, FILCH_FOREVER, &result));
  filch_future_release(future);
  return result != NULL;
}

static int64_t busy_trips(int64_t trips, void *data) { return trips_back_to_back(trip, trips); }
static int64_t idle_trips(int64_t trips, void *data) { return trips_after_idling(trip, trips); }
static int64_t pinned_trips(int64_t trips, void *data) { return trips_on_one_cpu(trip, trips); }
static int64_t timed_trips(int64_t ms, void *data) { return trips_for(trip, ms); }

BENCH_WORKLOAD(back_to_back) = {
    .suite = "executor",
    .name = "round-trip",
    .summary = "submit a task and wait for it, SIZE times back to back",
    .default_size = 5000,
    .max_size = 10000000,
    .threads = 1,
    .metrics = {"p50_us", "p99_us", "cpu_us"},
    .expected = one_for_each,
    .filch_create = start_executor,
    .filch = busy_trips,
};

BENCH_WORKLOAD(after_idling) = {
    .suite = "executor",
    .name = "round-trip-idle",
    .summary = "round-trip, each time after 2 ms with nothing to do",
    .default_size = 80,
    .max_size = 1000000,
    .threads = 1,
    .metrics = {"p50_us", "cpu_us"},
    .expected = one_for_each,
    .filch_create = start_executor,
    .filch = idle_trips,
};

BENCH_WORKLOAD(on_one_cpu) = {
    .suite = "neighbours",
    .name = "round-trip-pinned",
    .summary = "round-trip, with the client and the worker on one CPU",
    .default_size = 2000,
    .max_size = 10000000,
    .threads = 1,
    .metrics = {"p50_us", "mean_us"},
    .expected = one_for_each,
    .filch_create = start_executor,
    .filch = pinned_trips,
};

BENCH_WORKLOAD(beside_neighbours) = {
    .suite = "neighbours",
    .name = "round-trip-busy",
    .summary = "round-trip for SIZE ms, beside a computing thread on every CPU",
    .default_size = 100,
    .max_size = 1000,
    .threads = 1,
    .has_neighbours = true,
    .metrics = {"mean_us", "p99_us"},
    .expected = one_for_each,
    .filch_create = start_executor,
    .filch = timed_trips,
};
