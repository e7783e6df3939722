// Timeouts on futures and watched tasks, on the virtual clock.
#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/faults.h"
#include "tests/support/futures.h"
#include "tests/support/race.h"
#include "tests/support/threads.h"
#include "tests/support/virtual_clock.h"

static filch_executor *executor;
static struct pending pending;

static void set_up(void) {
  stop_clock();
  executor = executor_sized(1, 1, 1);
  pending = pending_create();
}

static void tear_down(void) {
  pending_release(pending);
  finish_probes(executor);
  AWAIT(boxes_alive() == 0);
  CHECK(armed_timers() == 0);
}

TestSuite(timeout, .init = set_up, .fini = tear_down);

static void limit_to_ms(filch_future *future, int64_t milliseconds) {
  CHECK_OK(filch_future_timeout(future, milliseconds * MILLISECOND));
}

Test(timeout, it_fails_the_future_on_time_and_raises_the_running_tasks_flag) {
  probes['A'].sleeps = true;
  occupy_worker(executor, 'A');
  filch_future *future = probes['A'].future;
  limit_to_ms(future, 50);
  filch_timers_advance(50 * MILLISECOND - 1);
  cr_assert(is_pending(future));
  filch_timers_advance(1);
  cr_assert_eq(filch_future_get(future, 0, NULL), FILCH_EXPIRED);
  cr_assert_eq(filch_future_state_of(future), FILCH_FUTURE_FAILED);
  cr_assert_eq(filch_future_await_stop(future, 0), FILCH_TIMED_OUT);
  release_probe('A');
  CHECK_OK(filch_future_await_stop(future, HANG_TIME));
  cr_assert(probes['A'].saw_flag);
  cr_assert_eq(probes['A'].destroyed_results, 1);
}

Test(timeout, it_drops_a_queued_task_without_a_free_worker) {
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  limit_to_ms(probes['B'].future, 1);
  advance_ms(1);
  submit_probes(executor, "C");
  CHECK_OK(filch_future_await_stop(probes['B'].future, HANG_TIME));
  cr_assert_eq(probes['B'].cleanups, 1);
  release_probe('A');
  CHECK_OK(status_of(probes['C'].future));
  cr_assert_str_eq(probe_start_order(), "AC");
}

Test(timeout, it_drops_a_stage_or_a_scheduled_task_and_spares_the_source) {
  limit_to_ms(probe_after(pending.future, 'A', &run_inline), 1);
  filch_callable callable = probe_callable('B');
  CHECK_OK(filch_schedule(executor, &callable, HOUR, &probes['B'].future));
  limit_to_ms(probes['B'].future, 1);
  advance_ms(1);
  for (int id = 'A'; id <= 'B'; id++) {
    cr_assert_eq(status_of(probes[id].future), FILCH_EXPIRED);
    CHECK_OK(filch_future_await_stop(probes[id].future, HANG_TIME));
  }
  pending_complete(pending, 1);
  cr_assert_str_empty(probe_start_order());
}

Test(timeout, a_fallback_reaches_the_stages_and_a_late_completion_is_refused) {
  filch_future *stage = one_more_than(pending.future);
  CHECK_OK(filch_future_timeout_or(pending.future, MILLISECOND, box(40), box_destroy));
  advance_ms(1);
  cr_assert_eq(filch_promise_complete(pending.promise, NULL), FILCH_ALREADY_SETTLED);
  cr_assert_eq(number_in(pending.future), 40);
  cr_assert_eq(number_in(stage), 41);
  filch_future_release(stage);
}

Test(timeout, a_fallback_that_is_taken_is_not_destroyed) {
  CHECK_OK(filch_future_timeout_or(pending.future, 0, box(40), box_destroy));
  advance_ms(0);
  void *value = NULL;
  CHECK_OK(filch_future_take(pending.future, 0, &value));
  box_destroy(value);
}

Test(timeout, a_fallback_without_a_destructor_does_not_meet_the_futures_own) {
  static long constant = 3;
  CHECK_OK(filch_future_timeout_or(pending.future, -1, &constant, NULL));
  advance_ms(0);
  cr_assert_eq(number_in(pending.future), 3);
}

Test(timeout, an_early_value_is_kept_and_unused_fallbacks_are_destroyed_at_once) {
  CHECK_OK(filch_future_timeout_or(pending.future, MILLISECOND, box(40), box_destroy));
  pending_complete(pending, 1);
  CHECK_OK(filch_future_timeout_or(pending.future, MILLISECOND, box(50), box_destroy));
  cr_assert_eq(boxes_alive(), 1);
  advance_ms(1);
  cr_assert_eq(number_in(pending.future), 1);
}

Test(timeout, the_earliest_of_several_wins_and_a_huge_one_never_comes) {
  CHECK_OK(filch_future_timeout(pending.future, FILCH_FOREVER));
  CHECK_OK(filch_future_timeout(pending.future, FILCH_FOREVER - 1));
  filch_timers_advance(24 * HOUR * 365 * 100);
  CHECK_OK(filch_future_timeout_or(pending.future, 2, box(2), box_destroy));
  CHECK_OK(filch_future_timeout_or(pending.future, 1, box(1), box_destroy));
  advance_ms(1);
  cr_assert_eq(number_in(pending.future), 1);
  AWAIT(armed_timers() == 0);
}

Test(timeout, no_timer_remains_once_the_future_has_settled_in_any_way) {
  for (int i = 0; i < 1000; i++) {
    struct pending each = pending_create();
    CHECK_OK(filch_future_timeout(each.future, HOUR));
    CHECK(armed_timers() == 1);
    if (i % 4 == 0) pending_complete(each, 1);
    if (i % 4 == 1) CHECK_OK(filch_promise_fail(each.promise, 1));
    if (i % 4 == 2) CHECK_OK(filch_future_cancel(each.future, true, NULL));
    pending_release(each);
    CHECK(armed_timers() == 0);
  }
}

static struct latch blocked = {1}, unblocked = {1};

static int block(void *unused, filch_outcome outcome) {
  (void)unused;
  CHECK(outcome.status == FILCH_EXPIRED && strstr(own_thread_name(), "filch-timeout"));
  latch_arrive(&blocked);
  latch_wait(&unblocked);
  return 0;
}

Test(timeout, a_callback_that_blocks_delays_no_other_timeout_or_callback) {
  limit_to_ms(pending.future, 1);
  CHECK_OK(filch_future_observe(&pending.future, block, NULL, &run_inline));
  struct pending other = pending_create();
  limit_to_ms(other.future, 10);
  CHECK_OK(filch_future_then(&other.future, add_one, NULL, &run_inline));
  advance_ms(1);
  latch_wait(&blocked);
  advance_ms(9);
  cr_assert_eq(status_of(other.future), FILCH_EXPIRED);
  latch_arrive(&unblocked);
  pending_release(other);
}

Test(timeout, short_of_threads_the_future_fails_on_time_and_its_stages_follow_later) {
  limit_to_ms(pending.future, 1);
  filch_future *stage = one_more_than(pending.future);
  fault_after(THREADS, 0);
  advance_ms(1);
  cr_assert_eq(filch_future_get(pending.future, 0, NULL), FILCH_EXPIRED);
  cr_assert(is_pending(stage));
  fault_clear(THREADS);
  filch_timers_advance(FILCH_TIMER_RETRY);
  cr_assert_eq(status_of(stage), FILCH_EXPIRED);
  filch_future_release(stage);
}

static void complete_pending(void *unused, unsigned index) {
  (void)unused;
  pending_complete(pending, index);
}

Test(timeout, it_loses_to_a_completer_that_has_only_just_begun) {
  CHECK_OK(filch_future_timeout_or(pending.future, MILLISECOND, box(40), box_destroy));
  struct race_gate *gate = race_hold("future claimed", 1);
  struct team *completer = team_start(1, complete_pending, NULL);
  race_await_held(gate);
  advance_ms(1);
  race_release(gate);
  team_join(completer);
  cr_assert_eq(number_in(pending.future), 0);
}

// Watched tasks. Each callback appends its initial.

static struct calls {
  char order[8];
  filch_outcome failure, outcome;
  struct latch completed;
} calls = {.completed = {1}};

static void note(struct calls *seen, char initial) { seen->order[strlen(seen->order)] = initial; }

static void on_timeout(void *user) { note(user, 'T'); }

static void on_error(void *user, filch_outcome failure) {
  note(user, 'E');
  calls.failure = failure;
}

static void on_completion(void *user, filch_outcome outcome) {
  note(user, 'C');
  calls.outcome = outcome;
  latch_arrive(&calls.completed);
}

static filch_status watch_probe(int id, filch_future **future) {
  filch_watch watch = {sizeof watch, 10 * MILLISECOND, &calls, on_timeout, on_error, on_completion};
  filch_callable callable = probe_callable(id);
  return filch_submit_watched(executor, &callable, &watch, future);
}

static void check_calls(const char *order, filch_status status) {
  latch_wait(&calls.completed);
  AWAIT(armed_timers() == 0);  // the submitter may have made the calls while the worker disarms
  cr_assert_str_eq(calls.order, order);
  cr_assert_eq(calls.outcome.status, status);
  cr_assert_eq(calls.failure.status, order[0] == 'E' ? status : FILCH_OK);
}

Test(timeout, a_watched_success_calls_only_on_completion_even_without_a_handle) {
  CHECK_OK(watch_probe('A', NULL));
  check_calls("C", FILCH_OK);
  cr_assert_eq(calls.outcome.value, &probes['A']);
  AWAIT(probes['A'].destroyed_results == 1);
}

Test(timeout, a_watched_failure_calls_on_error_first) {
  probes['A'].error = 9;
  CHECK_OK(watch_probe('A', &probes['A'].future));
  check_calls("EC", FILCH_TASK_FAILED);
  cr_assert_eq(calls.failure.error, 9);
}

Test(timeout, a_watched_timeout_is_reported_once_while_the_body_still_runs) {
  hold_probe('A');
  CHECK_OK(watch_probe('A', &probes['A'].future));
  await_probe_start('A');
  advance_ms(10);
  check_calls("TC", FILCH_EXPIRED);
  cr_assert_eq(probes['A'].cleanups, 0);
}

Test(timeout, a_watched_task_times_out_in_the_queue) {
  occupy_worker(executor, 'A');
  CHECK_OK(watch_probe('B', NULL));
  advance_ms(10);
  check_calls("TC", FILCH_EXPIRED);
  cr_assert_eq(probes['B'].cleanups, 1);
}

Test(timeout, a_watched_cancel_calls_on_error) {
  hold_probe('A');
  CHECK_OK(watch_probe('A', &probes['A'].future));
  CHECK_OK(filch_future_cancel(probes['A'].future, true, NULL));
  check_calls("EC", FILCH_CANCELLED);
}

Test(timeout, a_watched_task_dropped_at_shutdown_calls_on_error) {
  occupy_worker(executor, 'A');
  CHECK_OK(watch_probe('B', NULL));
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  check_calls("EC", FILCH_SHUT_DOWN);
}

Test(timeout, a_watched_task_gets_no_callback_if_refused_but_does_if_discarded) {
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  cr_assert_eq(watch_probe('C', NULL), FILCH_REJECTED);
  cr_assert_eq(probes['C'].cleanups, 0);
  filch_executor_config config = config_in_force(executor);
  config.policy = FILCH_POLICY_DISCARD;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  CHECK_OK(watch_probe('C', &probes['C'].future));
  check_calls("EC", FILCH_DISCARDED);
}

Test(timeout, a_default_watch_needs_no_timer_and_no_callback) {
  hold_probe('A');
  filch_callable callable = probe_callable('A');
  filch_watch watch = FILCH_WATCH_INIT;
  CHECK_OK(filch_submit_watched(executor, &callable, &watch, &probes['A'].future));
  cr_assert_eq(armed_timers(), 0);
  CHECK_OK(filch_future_cancel(probes['A'].future, true, NULL));
}
