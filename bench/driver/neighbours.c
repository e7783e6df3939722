#include "bench/driver/neighbours.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "bench/workloads/workload.h"

static pthread_t threads[CPU_SETSIZE];
static size_t thread_count;
static atomic_bool is_wanted;

static void *compute(void *cpu) {
  bench_pin_thread((int)(intptr_t)cpu);
  while (is_wanted) continue;
  return NULL;
}

void neighbours_start(void) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) err(1, "sched_getaffinity");
  is_wanted = true;
  for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &allowed))
      threads[thread_count++] = bench_start_thread(compute, (void *)cpu);
  }
}

void neighbours_stop(void) {
  is_wanted = false;
  while (thread_count > 0) pthread_join(threads[--thread_count], NULL);
}
