// A container is resized while the program runs. Its CPUs and its cgroup files are made up.
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

static atomic_uint cpus = 3, quota = 100, looks;

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpuset) {
  if (syscall(SYS_sched_getaffinity, pid, size, cpuset) < 0) return -1;
  CPU_ZERO_S(size, cpuset);
  for (unsigned cpu = cpus; cpu-- > 0;) CPU_SET_S(cpu, size, cpuset);
  looks++;
  return 0;
}

static FILE *file_of(const char *text) {
  FILE *file = fmemopen(NULL, 128, "w+");
  CHECK(file != NULL && fputs(text, file) >= 0 && fseek(file, 0, SEEK_SET) == 0);
  return file;
}

FILE *fopen(const char *filename, const char *modes) {
  char limit[32];
  snprintf(limit, sizeof limit, "%u000 1000\n", quota);
  if (strcmp(filename, "/proc/self/cgroup") == 0) return file_of("0::/box\n");
  if (strcmp(filename, "/cg/box/cpu.max") == 0) return file_of(limit);
  if (strcmp(filename, "/proc/self/mountinfo") == 0) {
    return file_of("30 22 0:26 / /cg rw - cgroup2 cgroup2 rw\n");
  }
  int descriptor = open(filename, O_RDONLY | O_CLOEXEC);
  return descriptor < 0 ? NULL : fdopen(descriptor, modes);
}

// Unlike filch_pool_workers, reading the metrics is no occasion to look at the CPUs.
static unsigned common_size(void) {
  filch_metrics metrics = FILCH_METRICS_INIT;
  CHECK(filch_pool_metrics(NULL, &metrics) == FILCH_OK);
  return metrics.core_threads;
}

static bool use_until_size_is(unsigned workers) {
  struct latch ran = {1};
  CHECK(filch_spawn(NULL, latch_arrive, &ran) == FILCH_OK);
  latch_wait(&ran);
  return common_size() == workers;
}

static void start_without_spares(void) {
  CHECK(unsetenv("FILCH_PARALLELISM") == 0);
  CHECK(filch_pool_set_spares(NULL, 0, false) == FILCH_OK);
  CHECK(common_size() == 2);
  AWAIT(thread_count("filch-common") == 2);
}

static void check_runs_at_once(int tasks) {
  static struct latch all;
  all.count = tasks;
  for (int i = 0; i < tasks; i++) CHECK(filch_spawn(NULL, latch_meet, &all) == FILCH_OK);
  latch_wait(&all);
}

SCENARIO(the_common_pool_follows_the_affinity_and_the_quota) {
  start_without_spares();
  cpus = 8;
  AWAIT(use_until_size_is(7));
  check_runs_at_once(7);
  quota = 4;
  AWAIT(use_until_size_is(3));
  AWAIT(thread_count("filch-common") == 3);
  CHECK(filch_cpu_count() == 4);
  CHECK(filch_finalise() == FILCH_OK);
}

SCENARIO(asking_for_the_common_size_is_a_use) {
  start_without_spares();
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  CHECK(filch_executor_get_config(NULL, &config) == FILCH_OK && config.core_threads == 2);
  cpus = 6;
  sleep_for(SECOND);
  CHECK(filch_pool_workers(NULL) == 5);
  CHECK(filch_executor_get_config(NULL, &config) == FILCH_OK);
  CHECK(config.core_threads == 5 && config.max_threads == 5);
}

SCENARIO(so_is_a_wait) {
  start_without_spares();
  await_asleep("filch");
  filch_completion_queue *empty = NULL;
  CHECK(filch_completion_queue_create(&empty) == FILCH_OK);
  cpus = 6;
  sleep_for(SECOND);
  filch_future *none = NULL;
  CHECK(filch_completion_queue_take(empty, MILLISECOND, &none) == FILCH_TIMED_OUT);
  CHECK(common_size() == 5);
  filch_completion_queue_destroy(empty);
}

static atomic_bool is_over;

static void respawn(void *unused) {
  if (!is_over) CHECK(filch_spawn(NULL, respawn, unused) == FILCH_OK);
}

SCENARIO(a_pool_that_never_rests_follows) {
  cpus = 2;
  CHECK(unsetenv("FILCH_PARALLELISM") == 0);
  CHECK(filch_pool_set_spares(NULL, 0, false) == FILCH_OK);
  for (int i = 0; i < 50; i++) CHECK(filch_spawn(NULL, respawn, NULL) == FILCH_OK);
  cpus = 4;
  AWAIT(thread_count("filch-common") == 3);
  cpus = 1;
  AWAIT(thread_count("filch-common") == 1);
  is_over = true;
  CHECK(filch_finalise() == FILCH_OK);
}

static void compute(void *unused) {
  (void)unused;
  while (!is_over) spin_for(MICROSECOND);
}

SCENARIO(so_does_one_whose_tasks_never_end) {
  CHECK(unsetenv("FILCH_PARALLELISM") == 0);
  for (int i = 0; i < 5; i++) CHECK(filch_spawn(NULL, compute, NULL) == FILCH_OK);
  cpus = 5;
  AWAIT(common_size() == 4 && thread_count("filch-common") >= 4);
  is_over = true;
}

SCENARIO(an_idle_pool_does_not_look) {
  start_without_spares();
  compute_in(NULL);
  await_asleep("filch");
  unsigned looks_before = looks;
  cpus = 8;
  sleep_for(SECOND);
  CHECK(looks == looks_before && common_size() == 2);
}

SCENARIO(every_other_size_stays) {
  CHECK(setenv("FILCH_PARALLELISM", "3", true) == 0);
  CHECK(filch_pool_workers(NULL) == 3);
  filch_pool *pool = pool_of(0);
  filch_executor *executor = NULL;
  CHECK(filch_executor_create(NULL, &executor) == FILCH_OK);
  cpus = 8;
  sleep_for(SECOND);
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT, automatic = config;
  CHECK(filch_executor_apply_settings(executor, "") == FILCH_OK);
  CHECK(filch_executor_get_config(executor, &config) == FILCH_OK && config.core_threads == 3);
  CHECK(filch_pool_workers(NULL) == 3 && filch_pool_workers(pool) == 2);
  CHECK(filch_executor_reconfigure(executor, &automatic) == FILCH_OK);
  CHECK(filch_executor_get_config(executor, &config) == FILCH_OK && config.core_threads == 8);
}
