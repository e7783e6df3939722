#include "bench/runner/contender.h"
#include "bench/workloads/workload.h"

bench_job *contender_start(const char *workload, unsigned threads) {
  (void)threads;
  return workload_find(workload)->serial;
}
