// A worker has the process's properties, and none of the thread that happened to start it.
#include <fenv.h>
#include <linux/ioprio.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

struct properties {
  cpu_set_t cpus;
  int nice, policy, timer_slack, memory_mode, rounding, exceptions;
  long io_priority;
  bool has_subnormals;
  char name[16];
};

static void read_properties(void *out) {
  struct properties *own = out;
  *own = (struct properties){.nice = getpriority(PRIO_PROCESS, 0),
                             .policy = sched_getscheduler(0),
                             .timer_slack = prctl(PR_GET_TIMERSLACK),
                             .rounding = fegetround(),
                             .exceptions = fegetexcept(),
                             .io_priority = syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0)};
  volatile float tiny = 2e-38F;
  own->has_subnormals = tiny / 4 > 0;
  CHECK(sched_getaffinity(0, sizeof own->cpus, &own->cpus) == 0);
  syscall(SYS_get_mempolicy, &own->memory_mode, NULL, 0UL, NULL, 0UL);  // containers refuse it
  CHECK(pthread_getname_np(pthread_self(), own->name, sizeof own->name) == 0);
}

static void expect_like_main(filch_executor *executor, const char *name) {
  struct properties main, worker;
  read_properties(&main);
  run_on(executor, read_properties, &worker);
  CHECK(CPU_EQUAL(&worker.cpus, &main.cpus));
  CHECK(worker.nice == main.nice);
  CHECK(worker.policy == main.policy);
  CHECK(worker.timer_slack == main.timer_slack);
  CHECK(worker.io_priority == main.io_priority);
  CHECK(worker.memory_mode == main.memory_mode);
  CHECK(worker.rounding == FE_TONEAREST && worker.exceptions == 0 && worker.has_subnormals);
  CHECK(strncmp(worker.name, name, strlen(name)) == 0);
}

static void spoil_floating_point(void) {
  CHECK(fesetround(FE_UPWARD) == 0);
  feenableexcept(FE_DIVBYZERO);
#ifdef __SSE__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);  // flush subnormals to zero
#endif
}

// Changes that a thread needs no privilege to undo.
static void become_odd(void) {
  confine_thread_to_cpus(1);
  CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
  CHECK(prctl(PR_SET_TIMERSLACK, 3000000UL) == 0);
  CHECK(syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0)) ==
        0);
  syscall(SYS_set_mempolicy, MPOL_INTERLEAVE, &(unsigned long){1}, 2UL);
  spoil_floating_point();
}

static void start_from_an_odd_thread(void *executor, unsigned index) {
  (void)index;
  become_odd();
  run_on(executor, do_nothing, NULL);
  run_on(NULL, do_nothing, NULL);
}

SCENARIO(an_odd_starter_passes_nothing_on) {
  filch_executor *executor = executor_of(1);
  team_join(team_start(1, start_from_an_odd_thread, executor));
  expect_like_main(executor, "filch-exec-1");
  expect_like_main(NULL, "filch-common-");
}

static void start_plainly(void *main_has_changed, unsigned index) {
  (void)index;
  latch_wait(main_has_changed);
  run_on(NULL, do_nothing, NULL);
}

SCENARIO(the_main_thread_speaks_for_the_process) {
  struct latch changed = {1};
  confine_to_cpus(1);  // in this alone, every thread of the host has a say
  struct team *starter = team_start(1, start_plainly, &changed);
  become_odd();
  CHECK(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1) == 0);
  filch_executor *executor = executor_of(1);
  expect_like_main(executor, "filch-exec-1");
  latch_arrive(&changed);
  team_join(starter);
  expect_like_main(NULL, "filch-common-");
}

// The clock thread has the least timer slack there is.
SCENARIO(the_clock_thread_passes_nothing_on) {
  filch_executor *executor = executor_of(1);
  filch_future *future = NULL;
  CHECK(filch_schedule(executor, &(filch_callable){.fn = echo}, MILLISECOND, &future) == FILCH_OK);
  CHECK(filch_future_get(future, HANG_TIME, NULL) == FILCH_OK);
  filch_future_release(future);
  expect_like_main(executor, "filch-exec-1");
}

static filch_pool *pool;
static bool is_stuck_low;

static void sink(void) {
  CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0);
  CHECK(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) == 0);
}

static void start_from_the_background(void *executor, unsigned index) {
  (void)index;
  int nice = getpriority(PRIO_PROCESS, 0);
  CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0);
  is_stuck_low = setpriority(PRIO_PROCESS, 0, nice) != 0;
  // Not SCHED_IDLE for good, which a busy machine would starve. Starting from 19 shows no right to
  // rise.
  if (!is_stuck_low && nice < 19) sink();
  run_on(executor, do_nothing, NULL);
  pool = pool_of(2);
}

static void meet_twice(void *all) { filch_join(NULL, latch_meet, all, latch_meet, all); }

SCENARIO(a_background_starter_leaves_no_slow_worker) {
  filch_executor *executor = executor_of(1);
  team_join(team_start(1, start_from_the_background, executor));
  if (is_stuck_low) AWAIT(thread_count("filch") == 0);
  expect_like_main(executor, "filch-exec-");
  struct latch all = {3};
  filch_join(pool, latch_meet, &all, meet_twice, &all);
}

SCENARIO(nor_does_one_without_privilege) {
  const uid_t nobody = 65534;
  CHECK(setrlimit(RLIMIT_NICE, &(struct rlimit){0, 0}) == 0);
  if (geteuid() == 0 && setuid(nobody) == 0) CHECK(prctl(PR_SET_DUMPABLE, 1UL) == 0);
  a_background_starter_leaves_no_slow_worker();
}
