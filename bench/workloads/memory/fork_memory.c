/* What a fork allocates, counted over a job that does nothing else. */
#include <filch/filch.h>

#include "bench/workloads/memory/allocations.h"
#include "bench/workloads/workload.h"

FILCH_TASK(int64_t, count_forks, (int64_t, levels)) {
  if (levels == 0) return 0;
  FILCH_FORK(right, count_forks, levels - 1);
  int64_t left = FILCH_CALL(count_forks, levels - 1);
  return 1 + left + FILCH_JOIN(right);
}

static int64_t expected(int64_t levels) { return (INT64_C(1) << levels) - 1; }

static int64_t measure(int64_t levels, void *data) {
  size_t before = bytes_ever_allocated();
  int64_t forks = FILCH_RUN(bench_pool, count_forks, levels);
  bench_report("bytes_per_fork", (double)(bytes_ever_allocated() - before) / (double)forks);
  return forks;
}

BENCH_WORKLOAD(fork_memory) = {
    .suite = "memory",
    .name = "fork-memory",
    .summary = "bytes allocated per fork, over SIZE levels of forks",
    .default_size = 22,
    .max_size = 40,
    .metrics = {"bytes_per_fork"},
    .expected = expected,
    .filch = measure,
};
