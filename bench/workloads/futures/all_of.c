/* Tasks that are submitted, joined by all-of, and then each read and released. */
#include "bench/workloads/executor/executors.h"
#include "bench/workloads/workload.h"

static int64_t submit_and_join(int64_t tasks, void *data) {
  static char token;
  filch_future **futures = data;
  for (int64_t i = 0; i < tasks; i++) {
    MUST(filch_submit(bench_executor, return_argument, &token, &futures[i]));
  }
  filch_future *all = NULL;
  MUST(filch_future_all_of(futures, (size_t)tasks, &all));
  MUST(filch_future_get(all, FILCH_FOREVER, NULL));
  filch_future_release(all);

  int64_t results = 0;
  for (int64_t i = 0; i < tasks; i++) {
    void *result = NULL;
    results += filch_future_get(futures[i], 0, &result) == FILCH_OK && result == &token;
    filch_future_release(futures[i]);
  }
  return results;
}

BENCH_WORKLOAD(all_of) = {
    .suite = "futures",
    .name = "all-of",
    .summary = "submit SIZE tasks to one worker and join them by all-of",
    .default_size = 100000,
    .max_size = 100000000,
    .threads = 1,
    .metrics = {"time_ms", NS_PER_ITEM},
    .expected = one_for_each,
    .filch_create = start_executor_with_handles,
    .filch = submit_and_join,
};
