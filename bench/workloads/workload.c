#include "bench/workloads/workload.h"

#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

filch_pool *bench_pool;
unsigned bench_threads;

static bench_workload *catalogue;

static bool precedes(const bench_workload *a, const bench_workload *b) {
  int suites = strcmp(a->suite, b->suite);
  return suites != 0 ? suites < 0 : strcmp(a->name, b->name) < 0;
}

void workload_enter(bench_workload *workload) {
  bench_workload **link = &catalogue;
  while (*link && precedes(*link, workload)) link = &(*link)->next;
  workload->next = *link;
  *link = workload;
}

const bench_workload *workload_first(void) { return catalogue; }

const bench_workload *workload_find(const char *name) {
  const bench_workload *workload = catalogue;
  while (workload && strcmp(workload->name, name) != 0) workload = workload->next;
  return workload;
}

filch_pool *bench_create_pool(unsigned workers) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = workers;
  filch_pool *pool = NULL;
  filch_status status = filch_pool_create(&config, &pool);
  if (status != FILCH_OK) errx(1, "a pool of %u workers: %s", workers, filch_status_text(status));
  return pool;
}

void *bench_allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) err(1, "allocating %zu items of %zu bytes", count, size);
  return memory;
}

pthread_t bench_start_thread(void *(*run)(void *), void *argument) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run, argument) != 0) errx(1, "cannot start a thread");
  return thread;
}

void bench_pin_thread(int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET((size_t)cpu, &one);
  if (sched_setaffinity(0, sizeof one, &one) != 0) err(1, "pinning a thread to CPU %d", cpu);
}
