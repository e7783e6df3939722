// libgomp with OMP_PROC_BIND, which pins the main thread before the program starts.
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

// What gcc makes of `#pragma omp parallel`. The pragma would bring clang's runtime under clang.
void GOMP_parallel(void (*body)(void *), void *arg, unsigned threads, unsigned flags);
void omp_get_place_proc_ids(int place, int *ids);

static void count_own_cpus(void *count) {
  cpu_set_t cpus;
  CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
  *(int *)count = CPU_COUNT(&cpus);
}

static int cpus_of_worker(void) {
  int count = 0;
  run_on(NULL, count_own_cpus, &count);
  return count;
}

// Starts the scenario again as `OMP_PROC_BIND=true taskset` would.
static void bind_within(unsigned cpus, const char *scenario) {
  if (!getenv("IS_BOUND")) {
    confine_to_cpus(cpus);
    if (filch_cpu_count() < cpus) skip_scenario("needs two CPUs");
    CHECK(setenv("IS_BOUND", "1", true) == 0 && setenv("OMP_PROC_BIND", "true", true) == 0);
    CHECK(setenv("OMP_PLACES", "threads", true) == 0);
    CHECK(execl("/proc/self/exe", "bound", scenario, (char *)NULL) == 0);
  }
  int own;
  count_own_cpus(&own);
  CHECK(own == 1);
}

SCENARIO(every_cpu_is_used_after_a_parallel_region) {
  bind_within(2, __func__);
  GOMP_parallel(do_nothing, NULL, 2, 0);
  CHECK(filch_cpu_count() == 2 && cpus_of_worker() == 2);
}

SCENARIO(and_before_the_first) {
  bind_within(2, __func__);
  CHECK(filch_cpu_count() == 2 && cpus_of_worker() == 2);
  sleep_for(SECOND);
  CHECK(filch_cpu_count() == 2 && cpus_of_worker() == 2);
}

SCENARIO(a_launchers_binding_is_respected) {
  bind_within(1, __func__);
  CHECK(filch_cpu_count() == 1 && cpus_of_worker() == 1);
}

SCENARIO(so_is_repinning_every_thread_to_the_first_place) {
  bind_within(2, __func__);
  CHECK(cpus_of_worker() == 2);
  confine_to_cpus(1);
  AWAIT(filch_cpu_count() == 1);
  CHECK(cpus_of_worker() == 1);
}

SCENARIO(and_moving_the_main_thread_to_another) {
  bind_within(2, __func__);
  cpu_set_t own, other;
  CHECK(sched_getaffinity(0, sizeof own, &own) == 0);
  int cpu;
  omp_get_place_proc_ids(1, &cpu);
  CPU_ZERO(&other);
  CPU_SET((size_t)cpu, &other);
  CHECK(sched_setaffinity(0, sizeof other, &other) == 0 && filch_cpu_count() == 1);
  CHECK(sched_setaffinity(0, sizeof own, &own) == 0 && filch_cpu_count() == 1);
}
