// Shutting down, the five states, and calls that would wait for their own caller.
#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/probes.h"
#include "tests/support/threads.h"

static filch_executor *executor;

static void start_busy(const char *queued) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  occupy_worker(executor, 'A');
  submit_probes(executor, queued);
}

static void check_terminates_once_released(filch_executor_state until_then) {
  cr_assert_eq(filch_executor_await_termination(executor, MILLISECOND), FILCH_TIMED_OUT);
  cr_assert_eq(filch_executor_state_of(executor), until_then);
  release_probe('A');
  CHECK_OK(filch_executor_await_termination(executor, FILCH_FOREVER));
  cr_assert_eq(filch_executor_state_of(executor), FILCH_EXECUTOR_TERMINATED);
}

Test(lifecycle, shutdown_returns_at_once_and_lets_accepted_tasks_finish) {
  start_busy("BC");
  cr_assert_eq(filch_executor_state_of(executor), FILCH_EXECUTOR_RUNNING);
  CHECK_OK(filch_executor_shutdown(executor));
  check_terminates_once_released(FILCH_EXECUTOR_SHUTDOWN);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ABC");
  cr_assert_not(probes['A'].saw_flag);
  AWAIT(thread_count(WORKER_NAME) == 0);
}

// Lower case stands for a task from filch_execute.
static void note_unstarted(void *list, const filch_task_view *task) {
  struct probe *probe = task->arg;
  CHECK(task->run ? task->run == probe_run && !task->call : task->call == probe_call);
  CHECK(probe->cleanups == 0);
  CHECK(!probe->future || filch_future_state_of(probe->future) == FILCH_FUTURE_PENDING);
  ((char *)list)[strlen(list)] = (char)(probe - probes + (task->run ? 'a' - 'A' : 0));
}

static void check_shutdown_now_reports(const char *expected) {
  char list[8] = "";
  CHECK_OK(filch_executor_shutdown_now(executor, note_unstarted, list));
  cr_assert_str_eq(list, expected);
}

Test(lifecycle, shutdown_now_interrupts_and_reports_the_unstarted_tasks_in_order) {
  probes['A'].sleeps = true;
  start_busy("");
  release_probe('A');
  CHECK_OK(filch_execute(executor, probe_run, &probes['B']));
  submit_probes(executor, "CD");
  CHECK_OK(filch_future_cancel(probes['D'].future, false, NULL));
  CHECK_OK(filch_execute(executor, probe_run, &probes['E']));
  check_shutdown_now_reports("bCe");
  check_shutdown_now_reports("");
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  cr_assert_eq(counters_of(executor).submitted, 1);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "A");
  cr_assert(probes['A'].saw_flag);
  cr_assert_eq(probes['A'].outcome, FILCH_OK);
  cr_assert_eq(probes['C'].outcome, FILCH_SHUT_DOWN);
  cr_assert_eq(probes['D'].outcome, FILCH_CANCELLED);
}

Test(lifecycle, shutdown_now_wakes_a_sleeping_task_that_has_no_future) {
  executor = executor_sized(1, 1, 0);
  probes['A'].sleeps = true;
  CHECK_OK(filch_execute(executor, probe_run, &probes['A']));
  await_probe_start('A');
  await_asleep(WORKER_NAME);
  check_shutdown_now_reports("");
  finish_probes(executor);
  cr_assert(probes['A'].saw_flag);
}

Test(lifecycle, termination_waits_for_a_task_that_ignores_its_flag) {
  start_busy("B");
  CHECK_OK(filch_executor_shutdown(executor));
  check_shutdown_now_reports("B");
  CHECK_OK(filch_executor_shutdown(executor));
  check_terminates_once_released(FILCH_EXECUTOR_STOP);
  finish_probes(executor);
}

Test(lifecycle, an_unused_executor_terminates_within_shutdown_and_not_before) {
  executor = executor_sized(1, 1, 1);
  cr_assert_eq(filch_executor_await_termination(executor, MILLISECOND), FILCH_TIMED_OUT);
  cr_assert_eq(filch_executor_await_termination(executor, -1), FILCH_TIMED_OUT);
  for (int i = 0; i < 2; i++) {
    CHECK_OK(filch_executor_shutdown(executor));
    cr_assert_eq(filch_executor_await_termination(executor, -1), FILCH_OK);
  }
  check_shutdown_now_reports("");
  cr_assert_eq(filch_executor_state_of(executor), FILCH_EXECUTOR_TERMINATED);
  CHECK_OK(filch_executor_destroy(executor));
}

Test(lifecycle, destroy_runs_what_is_queued_and_futures_outlive_it) {
  start_busy("BC");
  release_probe('A');
  CHECK_OK(filch_executor_destroy(executor));
  cr_assert_str_eq(probe_start_order(), "ABC");
  cr_assert_eq(filch_future_cancel(probes['C'].future, true, NULL), FILCH_ALREADY_SETTLED);
  void *result = NULL;
  CHECK_OK(filch_future_get(probes['C'].future, 0, &result));
  cr_assert_eq(result, &probes['C']);
}

static void submit_late_and_fork(void *unused) {
  (void)unused;
  probe_run(&probes['A']);
  CHECK(submit_probe(executor, 'B') == FILCH_SHUT_DOWN);
  CHECK(FILCH_RUN(NULL, fib, 15) == 610);
  CHECK_OK(filch_spawn(NULL, probe_run, &probes['C']));
}

Test(lifecycle, after_shutdown_a_running_task_may_fork_and_spawn_but_not_submit) {
  executor = executor_sized(2, 2, FILCH_UNBOUNDED);
  hold_probe('A');
  CHECK_OK(filch_execute(executor, submit_late_and_fork, NULL));
  CHECK_OK(filch_executor_shutdown(executor));
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "AC");
}

static void invoke_all_or_any(void *unused, unsigned index) {
  (void)unused;
  filch_callable task = probe_callable('B' + (int)index);
  if (index == 0) {
    CHECK_OK(filch_invoke_all(executor, &task, 1, FILCH_FOREVER, &probes['B'].future));
  } else {
    CHECK(filch_invoke_any(executor, &task, 1, FILCH_FOREVER, NULL, NULL) == FILCH_SHUT_DOWN);
  }
}

Test(lifecycle, shutdown_now_frees_those_who_wait_for_queued_tasks) {
  start_busy("");
  struct team *callers = team_start(2, invoke_all_or_any, NULL);
  AWAIT(counters_of(executor).queued == 2);
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  team_join(callers);
  finish_probes(executor);
  cr_assert_eq(probes['B'].outcome, FILCH_SHUT_DOWN);
  cr_assert_eq(probes['C'].cleanups, 1);
}

static atomic_int attempts;

static void end_own_executor(void *unused) {
  (void)unused;
  CHECK(filch_executor_await_termination(executor, FILCH_FOREVER) == FILCH_WOULD_DEADLOCK);
  CHECK(filch_executor_destroy(executor) == FILCH_WOULD_DEADLOCK);
  CHECK(strstr(filch_last_error(), "own task or hook") != NULL);
  CHECK_OK(filch_executor_shutdown(executor));
  attempts++;
}

static void check_ended_from_within(int times) {
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  finish_probes(executor);
  cr_assert_eq(attempts, times);
}

Test(lifecycle, a_task_may_shut_its_executor_down_but_not_wait_for_that) {
  executor = executor_sized(1, 1, 1);
  CHECK_OK(filch_execute(executor, end_own_executor, NULL));
  check_ended_from_within(1);
}

Test(lifecycle, a_cleanup_may_shut_its_executor_down_but_not_wait_for_that) {
  start_busy("");
  filch_future *cancelled = NULL;
  filch_callable task = {probe_call, &probes['B'], end_own_executor, NULL};
  CHECK_OK(filch_submit_callable(executor, &task, &cancelled));
  CHECK_OK(filch_submit_callable(executor, &task, NULL));
  CHECK_OK(filch_future_cancel(cancelled, false, NULL));
  filch_future_release(cancelled);
  release_probe('A');
  check_ended_from_within(2);
}

static int end_from_continuation(void *unused, filch_outcome outcome) {
  (void)outcome;
  end_own_executor(unused);
  return 0;
}

Test(lifecycle, a_continuation_may_shut_its_executor_down_but_not_wait_for_that) {
  start_busy("");
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = true;
  filch_future *stage = filch_future_retain(probes['A'].future);
  CHECK_OK(filch_future_observe(&stage, end_from_continuation, NULL, &options));
  filch_future_release(stage);
  release_probe('A');
  check_ended_from_within(1);
}

Test(lifecycle, a_hook_may_shut_its_executor_down_but_not_wait_for_that) {
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.thread_start = hooks.thread_exit = hooks.terminated = end_own_executor;
  filch_executor_config config = config_sized(1, 1, 1);
  config.hooks = &hooks;
  executor = executor_from(config);
  cr_assert_eq(filch_executor_prestart(executor, 1), 1);
  check_ended_from_within(3);
}

static void stop_own_executor(void *unused) {
  (void)unused;
  probe_run(&probes['A']);
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  attempts += filch_is_interrupted();
}

Test(lifecycle, a_task_that_calls_shutdown_now_drops_the_queue_and_sees_its_own_flag) {
  executor = executor_sized(1, 1, 1);
  hold_probe('A');
  CHECK_OK(filch_execute(executor, stop_own_executor, NULL));
  submit_probes(executor, "B");
  release_probe('A');
  check_ended_from_within(1);
  cr_assert_eq(probes['B'].outcome, FILCH_SHUT_DOWN);
}

Test(executor_pool, is_the_common_pool_for_the_common_executor) {
  cr_assert_eq(filch_executor_pool(NULL), filch_common_pool());
}

Test(executor_pool, shares_outside_forks_among_the_executors_threads) {
  executor = executor_sized(3, 3, 0);
  check_threads_meet(filch_executor_pool(executor), 4);
  CHECK_OK(filch_executor_destroy(executor));
}

static void check_pool_is_the_executors(filch_pool *pool) {
  cr_assert_eq(filch_pool_destroy(pool), FILCH_INVALID);
  cr_assert_not_null(strstr(filch_last_error(), "filch_executor_destroy"));
  cr_assert_eq(filch_pool_set_spares(pool, 1, true), FILCH_INVALID);
  cr_assert_eq(FILCH_RUN(pool, fib, 15), 610);
}

Test(executor_pool, admits_a_spawn_from_outside_as_a_task) {
  executor = executor_sized(1, 1, 1);
  occupy_worker(executor, 'A');
  filch_pool *pool = filch_executor_pool(executor);
  struct latch ran = {1};
  CHECK_OK(filch_spawn(pool, latch_arrive, &ran));
  cr_assert_eq(filch_spawn(pool, latch_arrive, &ran), FILCH_REJECTED);
  CHECK_OK(filch_executor_shutdown(executor));
  cr_assert_eq(filch_spawn(pool, latch_arrive, &ran), FILCH_SHUT_DOWN);
  check_terminates_once_released(FILCH_EXECUTOR_SHUTDOWN);
  CHECK(latch_is_open(&ran));
  finish_probes(executor);
}

static void spawn_too_late(void *unused) {
  CHECK(filch_spawn(NULL, do_nothing, unused) == FILCH_SHUT_DOWN);
}

static int arrive_in_group(void *latch) {
  latch_arrive(latch);
  return 0;
}

Test(executor_pool, is_safe_to_use_in_every_state) {
  start_busy("");
  filch_pool *pool = filch_executor_pool(executor);
  check_pool_is_the_executors(pool);
  CHECK_OK(filch_executor_shutdown(executor));
  check_pool_is_the_executors(pool);
  check_terminates_once_released(FILCH_EXECUTOR_SHUTDOWN);
  check_pool_is_the_executors(pool);
  cr_assert_eq(filch_spawn(pool, do_nothing, NULL), FILCH_SHUT_DOWN);
  filch_join(pool, spawn_too_late, NULL, spawn_too_late, NULL);

  filch_group *group = NULL;
  struct latch ran = {1};
  CHECK_OK(filch_group_create(pool, NULL, &group));
  filch_status status = filch_group_spawn(group, arrive_in_group, &ran);
  CHECK_OK(filch_group_destroy(group));
  cr_assert_eq(status, latch_is_open(&ran) ? FILCH_OK : FILCH_SHUT_DOWN);
  finish_probes(executor);
}
