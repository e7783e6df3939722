#include <err.h>
#include <filch/filch.h>
#include <semaphore.h>
#include <unistd.h>

#include "bench/runner/contender.h"
#include "bench/workloads/workload.h"

static void block_for_ever(void *started) {
  sem_post(started);
  for (;;) pause();
}

/* A pool has at least one worker. Keeping it busy leaves the caller alone on the real fork path. */
static filch_pool *create_pool_without_help(void) {
  static sem_t started;
  sem_init(&started, 0, 0);
  filch_pool *pool = bench_create_pool(1);
  filch_status status = filch_spawn(pool, block_for_ever, &started);
  if (status != FILCH_OK) errx(1, "blocking the worker: %s", filch_status_text(status));
  sem_wait(&started);
  return pool;
}

bench_job *contender_start(const char *workload, unsigned threads) {
  const bench_workload *chosen = workload_find(workload);
  bench_threads = threads;
  /* A workload that fixes its number of workers also starts them. */
  if (!chosen->threads) {
    bench_pool = threads == 1 ? create_pool_without_help() : bench_create_pool(threads - 1);
  }
  return chosen->filch;
}
