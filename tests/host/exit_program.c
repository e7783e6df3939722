// Ending the process from any thread and at any moment, and work before and after main.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

#define STATUS 7

static void end_process(void *unused) {
  (void)unused;
  exit(STATUS);
}

static void block_for_ever(void *started) {
  if (started) latch_arrive(started);
  for (;;) pause();
}

static void spin_for_ever(void *started) {
  latch_arrive(started);
  for (;;) spin_for(SECOND);
}

SCENARIO(a_task_ends_the_process) {
  CHECK(filch_spawn(NULL, end_process, NULL) == FILCH_OK);
  block_for_ever(NULL);
}

SCENARIO(a_stolen_fork_ends_the_process) {
  filch_join(NULL, block_for_ever, NULL, end_process, NULL);
}

SCENARIO(a_hook_ends_the_process_during_destroy) {
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.thread_exit = end_process;
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.hooks = &hooks;
  filch_executor *executor = NULL;
  CHECK(filch_executor_create(&config, &executor) == FILCH_OK);
  run_on(executor, do_nothing, NULL);
  filch_executor_destroy(executor);
}

SCENARIO(main_does_not_wait_for_tasks) {
  static struct latch started = {2};
  CHECK(filch_spawn(NULL, spin_for_ever, &started) == FILCH_OK);
  filch_executor *executor = executor_of(1);
  CHECK(filch_execute(executor, block_for_ever, &started) == FILCH_OK);
  CHECK(filch_execute(executor, do_nothing, NULL) == FILCH_OK);
  CHECK(filch_schedule(NULL, &(filch_callable){.fn = echo}, 3600 * SECOND, NULL) == FILCH_OK);
  latch_wait(&started);
  exit(STATUS);
}

static unsigned moment;

static void end_under_load(void) {
  start_endless_load();
  sleep_for(moment * 37 % 3000 * MICROSECOND);
  if (moment % 2) exit(STATUS);
  CHECK(filch_spawn(NULL, end_process, NULL) == FILCH_OK);
  block_for_ever(NULL);
}

SCENARIO(the_process_ends_at_any_moment) {
  for (moment = 0; moment < rounds(100); moment++) CHECK(in_child(end_under_load) == STATUS);
}

// After pthread_exit in main, the last thread to end calls exit(0).

static atomic_int steps_left;

static int take_step(void *unused, void **result) {
  (void)unused, (void)result;
  steps_left--;
  return 0;
}

static void report_steps(void) { _exit(steps_left ? 1 : STATUS); }

static void leave_main_with(int steps) {
  steps_left += steps;
  CHECK(atexit(report_steps) == 0);
  pthread_exit(NULL);
}

static void ignore_alarm(void *user, const filch_alarm *alarm) { (void)user, (void)alarm; }

static void set_alarms(filch_executor *executor, void (*notify)(void *, const filch_alarm *),
                       void *user) {
  filch_alarm_config alarms = FILCH_ALARM_CONFIG_INIT;
  alarms.notify = notify;
  alarms.user = user;
  alarms.utilisation_percent = 100;
  alarms.interval_ns = FILCH_MIN_MONITOR_INTERVAL_NS;
  CHECK(filch_executor_set_alarms(executor, &alarms) == FILCH_OK);
}

SCENARIO(idle_threads_do_not_outlive_main) {
  use_everything();
  free_a_burst_of_futures();
  share_a_fork(pool_of(3));
  filch_executor *executor = executor_of(2);
  run_on(executor, do_nothing, NULL);
  set_alarms(executor, ignore_alarm, NULL);
  await_asleep("filch-exec");
  leave_main_with(0);
}

SCENARIO(accepted_work_outlives_main) {
  filch_callable step = {.fn = take_step};
  CHECK(filch_schedule(executor_of(1), &step, 300 * MILLISECOND, NULL) == FILCH_OK);
  CHECK(filch_submit_callable(NULL, &step, NULL) == FILCH_OK);
  leave_main_with(2);
}

static void arrive_once(void *latch, const filch_alarm *alarm) {
  (void)alarm;
  if (!latch_is_open(latch)) latch_arrive(latch);
}

static struct latch alarmed = {1};
static filch_executor *watched;

static void *outlive_every_worker(void *pool) {
  AWAIT(thread_count("filch") == 0);
  share_a_fork(pool);
  run_on(watched, latch_wait, &alarmed);
  use_everything();
  steps_left--;
  return NULL;
}

SCENARIO(threads_come_back_for_a_thread_that_outlives_main) {
  use_everything();
  watched = executor_of(1);
  set_alarms(watched, arrive_once, &alarmed);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, outlive_every_worker, pool_of(1)) == 0);
  pthread_detach(thread);
  leave_main_with(1);
}

static filch_pool *pool_for_exit;

static void clean_up(void) {
  share_a_fork(pool_for_exit);
  CHECK(filch_pool_destroy(pool_for_exit) == FILCH_OK);
  AWAIT(thread_count("filch-reclaim") == 0);
  share_a_fork(NULL);
  CHECK(filch_finalise() == FILCH_OK);
  _exit(STATUS);
}

SCENARIO(an_exit_handler_cleans_up) {
  CHECK(atexit(clean_up) == 0);
  pool_for_exit = pool_of(2);
}

SCENARIO(an_exit_handler_cleans_up_on_the_last_worker) {
  an_exit_handler_cleans_up();
  pthread_exit(NULL);
}

// These run before and after the library's own, if it is linked statically.

static bool works_around_main, has_worked;

__attribute__((constructor(101))) static void before_main(int argc, char **argv) {
  works_around_main = argc == 2 && strcmp(argv[1], "constructors_and_destructors_work") == 0;
  if (works_around_main) use_everything();
  has_worked = works_around_main;
}

__attribute__((destructor(101))) static void after_main(void) {
  if (!works_around_main) return;
  use_everything();
  _exit(STATUS);
}

SCENARIO(constructors_and_destructors_work) {
  CHECK(has_worked);
  CHECK(atexit(use_everything) == 0);
}

SCENARIO(loading_starts_no_thread) { CHECK(thread_count("") == 1); }
