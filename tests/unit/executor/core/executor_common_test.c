// The common executor, and fork/join inside any executor's tasks.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/probes.h"
#include "tests/support/threads.h"

#define COMMON_NAME "filch-common"

// Without spares, which would stand in for the workers that these tests hold.
static void use_workers(const char *count) {
  setenv("FILCH_PARALLELISM", count, true);
  CHECK_OK(filch_pool_set_spares(NULL, 0, false));
}

Test(common_executor, starts_on_first_use_with_the_common_pools_workers) {
  cr_assert_eq(thread_count(COMMON_NAME), 0);
  use_workers("5");
  cr_assert_eq(submit_held_probes(NULL, 1, 10), 10);
  AWAIT(counters_of(NULL).active_threads == 5);
  cr_assert_eq(thread_count(COMMON_NAME), 5);
  cr_assert_eq(counters_of(NULL).queued, 5);
  cr_assert_eq(config_in_force(NULL).max_threads, filch_pool_workers(NULL));
  release_all_probes();
  AWAIT(counters_of(NULL).completed == 10);
  cr_assert_eq(counters_of(NULL).largest_threads, 5);
}

Test(common_executor, uses_its_one_worker_on_one_cpu) {
  unsetenv("FILCH_PARALLELISM");
  cr_assert(confine_to_cpus(1));
  CHECK_OK(filch_pool_set_spares(NULL, 0, false));
  for (int id = 1; id <= 10; id++) {
    complete_probe(NULL, id);
    cr_assert_str_eq(probes[id].thread, COMMON_NAME "-1");
  }
}

Test(common_executor, reports_the_spares_and_the_stall_watch_of_its_pool) {
  filch_metrics metrics = FILCH_METRICS_INIT;
  CHECK_OK(filch_pool_metrics(NULL, &metrics));
  cr_assert(metrics.max_spares > 0 && config_in_force(NULL).max_spares == metrics.max_spares);
  cr_assert(config_in_force(NULL).stall_watch);
  CHECK_OK(filch_pool_set_spares(NULL, 3, false));
  cr_assert(config_in_force(NULL).max_spares == 3 && !config_in_force(NULL).stall_watch);
  CHECK_OK(filch_pool_set_spares(NULL, 5, true));
  cr_assert(config_in_force(NULL).max_spares == 5 && config_in_force(NULL).stall_watch);
}

Test(common_executor, cannot_be_shut_down_or_changed) {
  filch_executor_config config = filch_preset_single();
  cr_assert_eq(filch_executor_shutdown(NULL), FILCH_INVALID);
  cr_assert_str_eq(filch_last_error(), "the common executor never shuts down");
  cr_assert_eq(filch_executor_shutdown_now(NULL, NULL, NULL), FILCH_INVALID);
  cr_assert_eq(filch_executor_await_termination(NULL, FILCH_FOREVER), FILCH_INVALID);
  cr_assert_eq(filch_executor_destroy(NULL), FILCH_INVALID);
  cr_assert_eq(filch_executor_reconfigure(NULL, &config), FILCH_INVALID);
  cr_assert_eq(filch_executor_state_of(NULL), FILCH_EXECUTOR_RUNNING);
  complete_probe(NULL, 'A');
}

Test(common_executor, a_cancel_raises_a_running_tasks_flag) {
  occupy_worker(NULL, 'A');
  CHECK_OK(filch_future_cancel(probes['A'].future, true, NULL));
  release_probe('A');
  CHECK_OK(filch_future_await_stop(probes['A'].future, HANG_TIME));
  cr_assert(probes['A'].saw_flag);
}

static void get_untimed(void *future, unsigned index) {
  (void)index;
  CHECK_OK(filch_future_get(future, FILCH_FOREVER, NULL));
}

Test(common_executor, a_waiter_outside_never_runs_the_task) {
  use_workers("1");
  occupy_worker(NULL, 'A');
  submit_probes(NULL, "B");
  struct team *waiter = team_start(1, get_untimed, probes['B'].future);
  await_asleep("team");
  cr_assert_eq(probes['B'].runs, 0);
  release_probe('A');
  team_join(waiter);
  cr_assert_str_eq(probes['B'].thread, COMMON_NAME "-1");
}

static void submit_three(void *unused) {
  (void)unused;
  for (int id = 'A'; id <= 'C'; id++) CHECK_OK(filch_execute(NULL, probe_run, &probes[id]));
}

Test(common_executor, tasks_submitted_by_a_task_start_oldest_first) {
  use_workers("1");
  CHECK_OK(filch_execute(NULL, submit_three, NULL));
  await_probe_start('C');
  cr_assert_str_eq(probe_start_order(), "ABC");
}

Test(common_executor, running_tasks_do_not_delay_exit, .exit_code = 7) {
  occupy_worker(NULL, 'A');
  occupy_worker(executor_from(filch_preset_single()), 'B');
  exit(7);
}

// ThreadSanitizer fails a process that exits with a finished thread that is still joinable.
Test(common_executor, a_spare_that_has_retired_leaves_nothing_to_join) {
  use_workers("1");
  CHECK_OK(filch_pool_set_spares(NULL, 1, false));
  probes['A'].sleeps = true;
  submit_probes(NULL, "A");
  complete_probe(NULL, 'B');
  await_probe_start('A');
  CHECK_OK(filch_future_cancel(probes['A'].future, true, NULL));
  AWAIT(thread_count(COMMON_NAME) == 1);
  cr_assert_eq(counters_of(NULL).largest_threads, 2);
}

static void share_among_three(void *done) {
  check_threads_meet(NULL, 3);
  CHECK(FILCH_RUN(NULL, fib, 20) == 6765);
  latch_arrive(done);
}

static void check_forks_stay_inside(size_t capacity) {
  filch_executor *executor = executor_sized(3, 3, capacity);
  cr_assert_eq(filch_executor_prestart(executor, 3), 3);
  await_all_idle(executor);
  struct latch done = {1};
  CHECK_OK(filch_execute(executor, share_among_three, &done));
  latch_wait(&done);
  await_all_idle(executor);
  cr_assert_eq(counters_of(executor).completed, 1);
  cr_assert_eq(thread_count(COMMON_NAME), 0);
  finish_probes(executor);
}

Test(executor_forks, they_run_on_the_executors_own_threads_and_are_not_tasks) {
  check_forks_stay_inside(FILCH_UNBOUNDED);
}

Test(executor_forks, they_reach_threads_that_wait_for_a_hand_off) { check_forks_stay_inside(0); }
