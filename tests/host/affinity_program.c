// The process's CPUs are those of the host's threads, and the library's threads follow them.
#include <linux/io_uring.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

static cpu_set_t both, first, second;

static atomic_uint readings;

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpuset) {
  readings++;
  memset(cpuset, 0, size);
  return syscall(SYS_sched_getaffinity, pid, size, cpuset) < 0 ? -1 : 0;
}

static void pin(const cpu_set_t *cpus) { CHECK(sched_setaffinity(0, sizeof *cpus, cpus) == 0); }

static bool has(pid_t thread, const cpu_set_t *cpus) {
  cpu_set_t own;
  return sched_getaffinity(thread, sizeof own, &own) == 0 && CPU_EQUAL(&own, cpus);
}

static void take_two_cpus(void) {
  confine_to_cpus(2);
  if (filch_cpu_count() < 2) skip_scenario("needs two CPUs");
  CHECK(sched_getaffinity(0, sizeof both, &both) == 0);
  confine_to_cpus(1);
  CHECK(sched_getaffinity(0, sizeof first, &first) == 0);
  CPU_XOR(&second, &both, &first);
  pin(&both);
}

static void note_id(void *id) { *(pid_t *)id = gettid(); }

static pid_t worker_of(filch_executor *executor) {
  pid_t id = 0;
  run_on(executor, note_id, &id);
  return id;
}

static struct latch release = {1};

static void linger(void *unused, unsigned index) {
  (void)unused, (void)index;
  latch_wait(&release);
}

static void check_union(void) {
  pin(&second);
  struct team *other = team_start(1, linger, NULL);
  pin(&first);
  CHECK(filch_cpu_count() == 2);
  filch_executor *executor = executor_of(1);
  pid_t worker = worker_of(executor);
  CHECK(has(worker, &both) && has(0, &first));
  latch_arrive(&release);
  team_join(other);
  AWAIT(has(worker_of(executor), &first));
  CHECK(filch_cpu_count() == 1);
}

SCENARIO(a_cpu_counts_while_any_thread_of_the_host_has_it) {
  take_two_cpus();
  check_union();
}

// As `taskset -p` does.
SCENARIO(workers_follow_the_main_thread_in_and_out) {
  take_two_cpus();
  use_timers();
  filch_executor *executor = executor_of(1);
  pid_t idle = worker_of(executor_of(1));
  const cpu_set_t *steps[] = {&first, &second, &both};
  for (size_t i = 0; i < LENGTH(steps); i++) {
    pin(steps[i]);
    AWAIT(has(worker_of(executor), steps[i]));
    CHECK(filch_cpu_count() == (unsigned)CPU_COUNT(steps[i]));
    CHECK(has(idle, steps[i]));
  }
}

// As `taskset -a -p` does.
SCENARIO(repinning_every_thread_is_respected) {
  take_two_cpus();
  team_start(2, linger, NULL);
  use_everything();
  confine_to_cpus(1);
  CHECK(filch_cpu_count() == 1);
  CHECK(has(worker_of(executor_of(1)), &first));
}

static void pin_to_second(void *unused) {
  (void)unused;
  pin(&second);
}

static filch_executor *executor_on_second(bool by_hook) {
  static unsigned cpu;
  while (!CPU_ISSET(cpu, &second)) cpu++;
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.thread_start = pin_to_second;
  filch_executor_config config = filch_preset_fixed(1);
  if (by_hook) config.hooks = &hooks;
  if (!by_hook) config.cpus = &cpu, config.cpu_count = 1;
  filch_executor *executor = NULL;
  CHECK(filch_executor_create(&config, &executor) == FILCH_OK);
  return executor;
}

SCENARIO(workers_with_cpus_of_their_own_neither_follow_nor_count) {
  take_two_cpus();
  pid_t listed = worker_of(executor_on_second(false)), hooked = worker_of(executor_on_second(true));
  pin(&first);
  CHECK(filch_cpu_count() == 1);
  CHECK(has(listed, &second) && has(hooked, &second));
}

static atomic_bool is_over;

static void start_and_end_threads(void *unused, unsigned index) {
  (void)unused, (void)index;
  while (!is_over) {
    filch_executor *executor = executor_on_second(false);
    CHECK(filch_execute(executor, do_nothing, NULL) == FILCH_OK);
    CHECK(filch_executor_destroy(executor) == FILCH_OK);
  }
}

SCENARIO(nor_do_they_count_as_they_start_and_end) {
  take_two_cpus();
  pin(&first);
  CHECK(filch_executor_destroy(executor_on_second(false)) == FILCH_OK);
  struct team *churn = team_start(2, start_and_end_threads, NULL);
  for (unsigned i = rounds(60); i > 0; i--) {
    sleep_for(25 * MILLISECOND);
    CHECK(filch_cpu_count() == 1);
  }
  is_over = true;
  team_join(churn);
}

SCENARIO(a_thread_of_the_kernel_does_not_count) {
  take_two_cpus();
  struct io_uring_params params = {.flags = IORING_SETUP_SQPOLL | IORING_SETUP_SQ_AFF};
  while (!CPU_ISSET(params.sq_thread_cpu, &second)) params.sq_thread_cpu++;
  if (syscall(SYS_io_uring_setup, 1, &params) < 0) skip_scenario("needs io_uring");
  pin(&first);
  CHECK(filch_cpu_count() == 1);
}

static void respawn(void *id) {
  *(_Atomic pid_t *)id = gettid();
  CHECK(filch_spawn(NULL, respawn, id) == FILCH_OK);
}

SCENARIO(a_worker_that_never_rests_follows) {
  take_two_cpus();
  static _Atomic pid_t worker;
  CHECK(filch_spawn(pool_of(1), respawn, (void *)&worker) == FILCH_OK);
  AWAIT(worker != 0);
  pin(&second);
  AWAIT(has(worker, &second));
}

static void repin_and_watch(size_t begin, size_t end, void *worker) {
  static _Thread_local int64_t began;
  if (!began) began = now_ns();
  CHECK(now_ns() - began < HANG_TIME);
  for (; begin < end && !is_over; begin++) {
    spin_for(100 * MICROSECOND);
    if (gettid() != getpid()) *(_Atomic pid_t *)worker = gettid();
    if (gettid() != getpid() || !*(_Atomic pid_t *)worker) continue;
    pin(&second);
    is_over = has(*(_Atomic pid_t *)worker, &second);
  }
}

SCENARIO(so_does_one_in_a_long_loop) {
  take_two_cpus();
  _Atomic pid_t worker = 0;
  filch_for(pool_of(1), 0, 1000000, repin_and_watch, (void *)&worker);
  CHECK(is_over);
}

SCENARIO(a_shortage_of_descriptors_loses_no_cpu) {
  take_two_cpus();
  team_start(1, linger, NULL);
  pin(&first);
  CHECK(filch_cpu_count() == 2);
  CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
  sleep_for(300 * MILLISECOND);
  CHECK(filch_cpu_count() == 2);
}

SCENARIO(many_threads_are_not_surveyed_at_each_call) {
  enum { THREADS = 1000, CALLS = 200 };
  take_two_cpus();
  pin(&first);
  team_start(THREADS, linger, NULL);
  readings = 0;
  for (int i = 0; i < CALLS; i++) CHECK(filch_cpu_count() == 1);
  CHECK(readings < THREADS * CALLS / 4);
}

// Returns in the second process of a PID namespace that still has the outer /proc.
static void enter_pid_namespace(void) {
  if (unshare(CLONE_NEWPID) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) {
    skip_scenario("needs PID namespaces");
  }
  for (int i = 0; i < 2; i++) {
    pid_t child = fork();
    if (child != 0) _exit(status_of(child));
  }
}

SCENARIO(threads_are_found_through_an_outer_proc) {
  take_two_cpus();
  enter_pid_namespace();
  check_union();
}

SCENARIO(the_stall_watch_sees_through_an_outer_proc) {
  enter_pid_namespace();
  // Only a spare that the stall watch has started can get the last of these going.
  static struct latch all;
  int tasks = (int)filch_pool_workers(NULL) + 1;
  all.count = tasks;
  for (int i = 0; i < tasks; i++) CHECK(filch_spawn(NULL, latch_meet, &all) == FILCH_OK);
  latch_wait(&all);
}
