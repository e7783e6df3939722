/* A promise with a long chain of inline stages: built, completed, read and released. */
#include "bench/workloads/executor/executors.h"
#include "bench/workloads/workload.h"

static int64_t build_and_complete(int64_t stages, void *data) {
  filch_promise *promise = NULL;
  filch_future *chain = NULL;
  MUST(filch_promise_create(NULL, &promise, &chain));
  for (int64_t i = 0; i < stages; i++) add_counting_stage(&chain);

  int64_t counter = 0;
  void *result = NULL;
  MUST(filch_promise_complete(promise, &counter));
  MUST(filch_future_get(chain, FILCH_FOREVER, &result));
  filch_future_release(chain);
  filch_promise_release(promise);
  return *(int64_t *)result;
}

BENCH_WORKLOAD(chain_of_stages) = {
    .suite = "futures",
    .name = "chain",
    .summary = "build and complete a chain of SIZE inline stages",
    .default_size = 1000000,
    .max_size = 100000000,
    .threads = 1,
    .metrics = {"time_ms", NS_PER_ITEM},
    .expected = one_for_each,
    .filch = build_and_complete,
};
