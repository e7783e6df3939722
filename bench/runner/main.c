/* Times one contender on one workload, whenever the driver asks. See docs/benchmarks.md. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/runner/contender.h"
#include "bench/runner/reply.h"
#include "bench/workloads/workload.h"

/* Lives until the process ends. */
static void *data;

bench_job *find_job(const named_job *jobs, const char *workload) {
  while (jobs->workload && strcmp(jobs->workload, workload) != 0) jobs++;
  return jobs->job;
}

static double milliseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void run_once(const bench_workload *workload, bench_job *job, int64_t size) {
  if (workload->reset) workload->reset(size, data);

  double cpu_start = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
  double start = milliseconds(CLOCK_MONOTONIC);
  int64_t answer = job(size, data);
  double end = milliseconds(CLOCK_MONOTONIC);
  double cpu_end = milliseconds(CLOCK_PROCESS_CPUTIME_ID);

  bench_report("time_ms", end - start);
  bench_report("cpu_ms", cpu_end - cpu_start);
  reply_finish(workload->digest ? workload->digest(size, data) : answer);
}

int main(int argc, char **argv) {
  if (argc != 4) errx(2, "expected WORKLOAD SIZE THREADS");
  int64_t size = strtoll(argv[2], NULL, 10);
  if (size < 1) errx(2, "bad size '%s'", argv[2]);
  long threads = strtol(argv[3], NULL, 10);
  if (threads < 1) errx(2, "bad thread count '%s'", argv[3]);

  const bench_workload *workload = workload_find(argv[1]);
  bench_job *job = workload ? contender_start(workload->name, (unsigned)threads) : NULL;
  if (!job) {
    puts("{\"absent\":true}");
    return 0;
  }
  if (workload->create) data = workload->create(size);
  if (workload->filch_create && job == workload->filch) data = workload->filch_create(size);
  puts("{\"warm_up_ms\":100}");

  /* Replies go out after the last run of a batch, so that the driver sleeps through all of it. */
  char request[32];
  while (fflush(stdout) == 0 && fgets(request, sizeof request, stdin)) {
    for (long runs = strtol(request, NULL, 10); runs > 0; runs--) run_once(workload, job, size);
  }
  return 0;
}
