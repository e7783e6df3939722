// A submitted task's future: results, waiting, cancelling, and the task's flag.
#include <criterion/criterion.h>

#include "tests/support/probes.h"
#include "tests/support/threads.h"

static filch_executor *executor;

static void start(void) { executor = executor_sized(1, 1, FILCH_UNBOUNDED); }

TestSuite(task_future, .init = start);

static void check_cancel(int id, bool interrupt, filch_status status, filch_body_state body) {
  filch_body_state seen;
  cr_assert_eq(filch_future_cancel(probes[id].future, interrupt, &seen), status);
  cr_assert_eq(seen, body);
}

Test(task_future, a_queued_task_is_cancelled_once_and_never_runs) {
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  check_cancel('B', false, FILCH_OK, FILCH_BODY_NEVER_RUNS);
  check_cancel('B', true, FILCH_ALREADY_SETTLED, FILCH_BODY_NEVER_RUNS);
  cr_assert_eq(filch_future_await_stop(probes['B'].future, 0), FILCH_OK);
  finish_probes(executor);
  cr_assert_eq(probes['B'].outcome, FILCH_CANCELLED);
  cr_assert_str_eq(probe_start_order(), "A");
}

Test(task_future, a_running_task_goes_on_after_a_cancel_and_its_result_is_destroyed) {
  occupy_worker(executor, 'A');
  check_cancel('A', false, FILCH_OK, FILCH_BODY_RUNNING);
  cr_assert_eq(filch_future_state_of(probes['A'].future), FILCH_FUTURE_CANCELLED);
  check_cancel('A', true, FILCH_ALREADY_SETTLED, FILCH_BODY_RUNNING);
  cr_assert_eq(filch_future_await_stop(probes['A'].future, MILLISECOND), FILCH_TIMED_OUT);
  release_probe('A');
  CHECK_OK(filch_future_await_stop(probes['A'].future, FILCH_FOREVER));
  cr_assert(probes['A'].cleanups == 1 && probes['A'].destroyed_results == 1);
  cr_assert_not(probes['A'].saw_flag);
  finish_probes(executor);
}

Test(task_future, an_interrupt_ends_a_sleep_and_does_not_reach_the_next_task) {
  probes['A'].sleeps = true;
  submit_probes(executor, "AB");
  await_probe_start('A');
  await_asleep(WORKER_NAME);
  CHECK_OK(filch_future_cancel(probes['A'].future, true, NULL));
  finish_probes(executor);
  cr_assert(probes['A'].saw_flag && !probes['B'].saw_flag);
}

Test(task_future, outside_a_task_a_sleep_lasts_its_full_time) {
  int64_t began = now_ns();
  cr_assert_eq(filch_sleep(5 * MILLISECOND), FILCH_OK);
  cr_assert_geq(now_ns() - began, 5 * MILLISECOND);
  cr_assert_eq(filch_sleep(INT64_MIN), FILCH_OK);
  cr_assert_not(filch_is_interrupted());
  finish_probes(executor);
}

Test(task_future, a_late_cancel_changes_neither_a_value_nor_an_error) {
  probes['B'].error = 7;
  submit_probes(executor, "AB");
  CHECK_OK(filch_future_await_stop(probes['B'].future, HANG_TIME));
  check_cancel('A', true, FILCH_ALREADY_SETTLED, FILCH_BODY_FINISHED);
  check_cancel('B', true, FILCH_ALREADY_SETTLED, FILCH_BODY_FINISHED);
  void *result = NULL;
  cr_assert_eq(filch_future_get(probes['A'].future, 0, &result), FILCH_OK);
  cr_assert(result == &probes['A'] && filch_future_error(probes['A'].future) == 0);
  cr_assert_eq(filch_future_get(probes['B'].future, 0, &result), FILCH_TASK_FAILED);
  cr_assert(result == NULL && filch_future_error(probes['B'].future) == 7);
  cr_assert_eq(filch_future_state_of(probes['B'].future), FILCH_FUTURE_FAILED);
  finish_probes(executor);
}

Test(task_future, a_task_whose_future_nobody_holds_is_cleaned_up_with_its_result) {
  occupy_worker(executor, 'A');
  filch_callable task = probe_callable('B');
  CHECK_OK(filch_submit_callable(executor, &task, NULL));
  submit_probes(executor, "C");
  filch_future_release(probes['C'].future);
  probes['C'].future = NULL;
  finish_probes(executor);
  for (int id = 'B'; id <= 'C'; id++) {
    cr_assert(probes[id].runs == 1 && probes[id].cleanups == 1);
    cr_assert_eq(probes[id].destroyed_results, 1);
  }
}

Test(task_future, a_get_that_times_out_leaves_the_task_alone) {
  occupy_worker(executor, 'A');
  static const int64_t timeouts[] = {5 * MILLISECOND, 0, -1, INT64_MIN};
  for (size_t i = 0; i < LENGTH(timeouts); i++) {
    int64_t began = now_ns();
    cr_assert_eq(filch_future_get(probes['A'].future, timeouts[i], NULL), FILCH_TIMED_OUT);
    cr_assert_geq(now_ns() - began, timeouts[i]);
  }
  finish_probes(executor);
  cr_assert(probes['A'].outcome == FILCH_OK && !probes['A'].saw_flag);
}

static int get_with_flag_raised(void *pending, void **result) {
  probe_call(&probes['B'], result);
  CHECK(filch_future_get(pending, FILCH_FOREVER, NULL) == FILCH_INTERRUPTED);
  CHECK(filch_future_get(pending, 0, NULL) == FILCH_INTERRUPTED);
  CHECK_OK(filch_future_get(probes['A'].future, -1, NULL));
  CHECK(filch_is_interrupted());
  return 0;
}

Test(task_future, a_raised_flag_ends_a_wait_but_does_not_hide_a_value) {
  complete_probe(executor, 'A');
  filch_promise *promise = NULL;
  filch_future *pending = NULL, *waiter = NULL;
  CHECK_OK(filch_promise_create(NULL, &promise, &pending));
  CHECK_OK(filch_submit(executor, get_with_flag_raised, pending, &waiter));
  await_probe_start('B');
  await_asleep(WORKER_NAME);
  CHECK_OK(filch_future_cancel(waiter, true, NULL));
  finish_probes(executor);
  cr_assert_eq(filch_future_state_of(pending), FILCH_FUTURE_PENDING);
  filch_promise_release(promise);
  filch_future_release(pending);
  filch_future_release(waiter);
}

static void check_succeeds(int (*fn)(void *, void **), void *arg, void *expected) {
  filch_future *future = NULL;
  void *result = NULL;
  CHECK_OK(filch_submit(executor, fn, arg, &future));
  CHECK_OK(filch_future_get(future, HANG_TIME, &result));
  cr_assert_eq(result, expected);
  filch_future_release(future);
}

static int wait_for_child(void *unused, void **result) {
  (void)unused;
  submit_probes(executor, "AB");
  CHECK(filch_future_get(probes['B'].future, 5 * MILLISECOND, NULL) == FILCH_TIMED_OUT);
  return filch_future_get(probes['B'].future, FILCH_FOREVER, result);
}

Test(task_future, only_an_untimed_get_on_a_worker_runs_the_child_and_nothing_else) {
  check_succeeds(wait_for_child, NULL, &probes['B']);
  await_all_idle(executor);
  cr_assert_eq(counters_of(executor).submitted, 3);
  cr_assert_eq(counters_of(executor).completed, 3);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "BA");
}

static int count_levels(void *levels, void **result) {
  if (!levels) return 0;
  filch_future *child = NULL;
  CHECK_OK(filch_submit(executor, count_levels, (void *)((intptr_t)levels - 1), &child));
  CHECK_OK(filch_future_get(child, FILCH_FOREVER, result));
  filch_future_release(child);
  *result = (void *)((intptr_t)*result + 1);
  return 0;
}

Test(task_future, gets_nest_a_hundred_deep_on_one_thread_with_a_queue_of_one) {
  filch_executor_config config = config_sized(1, 1, 1);
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  check_succeeds(count_levels, (void *)100, (void *)100);
  finish_probes(executor);
}

static int wait_for_itself(void *probe, void **result) {
  probe_call(probe, result);
  CHECK(filch_future_await_stop(probes['A'].future, FILCH_FOREVER) == FILCH_WOULD_DEADLOCK);
  return filch_future_get(probes['A'].future, FILCH_FOREVER, NULL);
}

Test(task_future, a_task_cannot_wait_for_its_own_future) {
  hold_probe('A');
  filch_callable task = probe_callable('A');
  task.fn = wait_for_itself;
  CHECK_OK(filch_submit_callable(executor, &task, &probes['A'].future));
  release_probe('A');
  cr_assert_eq(filch_future_get(probes['A'].future, HANG_TIME, NULL), FILCH_TASK_FAILED);
  cr_assert_eq(filch_future_error(probes['A'].future), FILCH_WOULD_DEADLOCK);
  CHECK_OK(filch_executor_destroy(executor));
}
