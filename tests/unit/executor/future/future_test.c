// Promises, who owns a result, and waiting for a future.
#include <criterion/criterion.h>

#include "tests/support/futures.h"
#include "tests/support/threads.h"

static void check_no_box_is_left(void) { CHECK(boxes_alive() == 0); }

TestSuite(future, .fini = check_no_box_is_left);

Test(future, a_second_completion_is_refused_and_leaves_its_value_to_the_caller) {
  struct pending pending = pending_create();
  cr_assert(is_pending(pending.future));
  pending_complete(pending, 7);
  void *late = box(8);
  cr_assert_eq(filch_promise_complete(pending.promise, late), FILCH_ALREADY_SETTLED);
  cr_assert_eq(filch_promise_fail(pending.promise, 5), FILCH_ALREADY_SETTLED);
  cr_assert_eq(filch_future_cancel(pending.future, true, NULL), FILCH_ALREADY_SETTLED);
  cr_assert_eq(filch_future_state_of(pending.future), FILCH_FUTURE_SUCCEEDED);
  cr_assert_eq(number_in(pending.future), 7);
  cr_assert_eq(filch_future_error(pending.future), 0);
  pending_release(pending);
  cr_assert_eq(boxes_alive(), 1);
  box_destroy(late);
}

Test(future, a_failure_gives_its_error_and_no_value) {
  filch_future *future = future_of_error(-3);
  void *value = &value;
  cr_assert_eq(filch_future_get(future, 0, &value), FILCH_TASK_FAILED);
  cr_assert_null(value);
  cr_assert_eq(filch_future_error(future), -3);
  cr_assert_eq(filch_future_state_of(future), FILCH_FUTURE_FAILED);
  filch_future_release(future);
}

static void expect_abandonment(void *future, unsigned index) {
  (void)index;
  CHECK(filch_future_get(future, FILCH_FOREVER, NULL) == FILCH_ABANDONED);
}

Test(future, a_promise_released_unfulfilled_fails_its_waiters_and_stages) {
  struct pending pending = pending_create();
  filch_future *stage = one_more_than(pending.future);
  struct team *waiters = team_start(3, expect_abandonment, pending.future);
  await_asleep("team");
  filch_promise_release(pending.promise);
  team_join(waiters);
  cr_assert_eq(status_of(stage), FILCH_ABANDONED);
  filch_future_release(stage);
  filch_future_release(pending.future);
}

Test(future, a_second_cancel_changes_nothing_and_dependents_count_as_failed) {
  struct pending pending = pending_create();
  filch_future *stage = one_more_than(pending.future);
  filch_body_state body = FILCH_BODY_RUNNING;
  cr_assert_eq(filch_future_cancel(pending.future, false, &body), FILCH_OK);
  cr_assert_eq(body, FILCH_BODY_NEVER_RUNS);
  cr_assert_eq(filch_future_cancel(pending.future, false, NULL), FILCH_ALREADY_SETTLED);
  cr_assert_eq(filch_promise_complete(pending.promise, NULL), FILCH_ALREADY_SETTLED);
  cr_assert_eq(filch_future_state_of(pending.future), FILCH_FUTURE_CANCELLED);
  cr_assert_eq(filch_future_state_of(stage), FILCH_FUTURE_FAILED);
  cr_assert_eq(status_of(stage), FILCH_CANCELLED);
  filch_future_release(stage);
  pending_release(pending);
}

Test(future, the_value_lives_until_the_last_handle_is_gone) {
  filch_future *future = future_of_number(1);
  filch_future_release(filch_future_retain(future));
  cr_assert_eq(boxes_alive(), 1);
  filch_future_release(future);
  cr_assert_eq(boxes_alive(), 0);
}

Test(future, a_value_that_nobody_waits_for_is_destroyed) {
  struct pending pending = pending_create();
  filch_future_release(pending.future);
  pending_complete(pending, 1);
  filch_promise_release(pending.promise);
  cr_assert_eq(boxes_alive(), 0);
}

Test(future, a_value_is_taken_once_through_whichever_future_carries_it) {
  filch_future *source = future_of_number(4), *any = NULL;
  CHECK_OK(filch_future_any_of(&source, 1, &any));
  void *value = NULL, *again = &again;
  cr_assert_eq(filch_future_take(any, 0, &value), FILCH_OK);
  cr_assert(is_invalid_for(filch_future_take(any, 0, &again), "taken"));
  cr_assert(is_invalid_for(filch_future_take(source, 0, &again), "taken"));
  cr_assert_null(again);
  filch_future_release(source);
  filch_future_release(any);
  cr_assert_eq(unbox(value), 4);
  box_destroy(value);
}

Test(future, a_value_without_a_destructor_can_be_taken_again) {
  struct pending pending;
  CHECK_OK(filch_promise_create(NULL, &pending.promise, &pending.future));
  void *value = NULL;
  cr_assert_eq(filch_future_take(pending.future, 0, &value), FILCH_TIMED_OUT);
  CHECK_OK(filch_promise_complete(pending.promise, &pending));
  for (int i = 0; i < 2; i++) {
    cr_assert_eq(filch_future_take(pending.future, 0, &value), FILCH_OK);
    cr_assert_eq(value, &pending);
  }
  pending_release(pending);
}

Test(future, cancel_raises_a_running_tasks_flag_and_its_late_result_is_destroyed) {
  filch_executor *executor = executor_sized(1, 1, 1);
  occupy_worker(executor, 'A');
  filch_future *future = probes['A'].future;
  filch_body_state body = FILCH_BODY_NEVER_RUNS;
  cr_assert_eq(filch_future_cancel(future, true, &body), FILCH_OK);
  cr_assert_eq(body, FILCH_BODY_RUNNING);
  cr_assert_eq(status_of(future), FILCH_CANCELLED);
  cr_assert_eq(filch_future_await_stop(future, MILLISECOND), FILCH_TIMED_OUT);
  cr_assert_eq(probes['A'].cleanups, 0);

  release_probe('A');
  cr_assert_eq(filch_future_await_stop(future, FILCH_FOREVER), FILCH_OK);
  cr_assert(probes['A'].saw_flag);
  cr_assert_eq(probes['A'].cleanups, 1);
  cr_assert_eq(probes['A'].destroyed_results, 1);
  cr_assert_eq(filch_future_cancel(future, true, &body), FILCH_ALREADY_SETTLED);
  cr_assert_eq(body, FILCH_BODY_FINISHED);
  finish_probes(executor);
}

Test(future, a_cancelled_queued_task_has_stopped_at_once) {
  filch_executor *executor = executor_sized(1, 1, 1);
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  filch_body_state body = FILCH_BODY_RUNNING;
  cr_assert_eq(filch_future_cancel(probes['B'].future, true, &body), FILCH_OK);
  cr_assert_eq(body, FILCH_BODY_NEVER_RUNS);
  cr_assert_eq(filch_future_await_stop(probes['B'].future, 0), FILCH_OK);
  cr_assert_eq(probes['B'].cleanups, 1);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "A");
}

static filch_executor *single;

static int get_nested(void *depth, void **result) {
  long left = unbox(depth) - 1;
  filch_future *child = NULL;
  if (left > 0) {
    filch_callable callable = {get_nested, box(left), box_destroy, box_destroy};
    CHECK_OK(filch_submit_callable(single, &callable, &child));
    CHECK_OK(filch_future_get(child, FILCH_FOREVER, NULL));
  }
  *result = box(child ? number_in(child) + 1 : 1);
  filch_future_release(child);
  return 0;
}

Test(future, nested_gets_need_only_one_thread) {
  single = executor_sized(1, 1, 1);
  filch_future *root = NULL;
  filch_callable callable = {get_nested, box(100), box_destroy, box_destroy};
  CHECK_OK(filch_submit_callable(single, &callable, &root));
  cr_assert_eq(number_in(root), 100);
  cr_assert_eq(counters_of(single).largest_threads, 1);
  filch_future_release(root);
  CHECK_OK(filch_executor_destroy(single));
}

static void get_in_three_ways(void *done) {
  submit_probes(single, "AB");
  CHECK(filch_future_get(probes['B'].future, MILLISECOND, NULL) == FILCH_TIMED_OUT);
  CHECK(probes['B'].runs == 0);
  CHECK_OK(filch_future_get(probes['B'].future, FILCH_FOREVER, NULL));
  filch_stage_options options = run_on(single);
  CHECK_OK(filch_future_get(probe_after(probes['B'].future, 'C', &options), FILCH_FOREVER, NULL));
  latch_arrive(done);
}

Test(future, a_worker_runs_only_the_awaited_task_or_stage_and_only_in_an_untimed_get) {
  single = executor_sized(1, 1, FILCH_UNBOUNDED);
  struct latch done = {1};
  CHECK_OK(filch_execute(single, get_in_three_ways, &done));
  latch_wait(&done);
  finish_probes(single);
  cr_assert_str_eq(probe_start_order(), "BCA");
}

static int wait_for_itself(void *own, void *value, void **result) {
  (void)value, (void)result;
  filch_future *future = *(filch_future **)own;
  CHECK(filch_future_await_stop(future, FILCH_FOREVER) == FILCH_WOULD_DEADLOCK);
  return (int)filch_future_get(future, FILCH_FOREVER, NULL);
}

Test(future, a_body_cannot_wait_for_itself) {
  struct pending pending = pending_create();
  CHECK_OK(filch_future_then(&pending.future, wait_for_itself, &pending.future, NULL));
  pending_complete(pending, 0);
  cr_assert_eq(error_in(pending.future), FILCH_WOULD_DEADLOCK);
  pending_release(pending);
  AWAIT(boxes_alive() == 0);
}
