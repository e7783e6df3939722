// Which thread runs a stage, in which order, and what becomes of it if its executor will not.
#include <criterion/criterion.h>

#include "tests/support/futures.h"
#include "tests/support/threads.h"

static filch_executor *executor;
static filch_stage_options on_executor;
static struct pending source;

static void set_up(void) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  on_executor = run_on(executor);
  source = pending_create();
}

static void tear_down(void) {
  pending_release(source);
  finish_probes(executor);
  AWAIT(boxes_alive() == 0);
}

TestSuite(stage_thread, .init = set_up, .fini = tear_down);

static void complete_source(void *unused, unsigned index) {
  (void)unused;
  pending_complete(source, index);
}

static void use_policy(filch_policy policy) {
  filch_executor_config config = config_in_force(executor);
  config.queue_capacity = 1;
  config.policy = policy;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
}

Test(stage_thread, an_inline_stage_runs_on_the_completer_or_else_on_the_caller) {
  probe_after(source.future, 'A', &run_inline);
  team_join(team_start(1, complete_source, NULL));
  probe_after(source.future, 'B', &run_inline);
  cr_assert_str_eq(probes['A'].thread, "team");
  cr_assert_str_eq(probes['B'].thread, own_thread_name());
}

Test(stage_thread, other_stages_run_on_their_executor_or_the_common_one) {
  filch_future *named = probe_after(source.future, 'A', &on_executor);
  filch_future *common = probe_after(named, 'B', NULL);
  pending_complete(source, 0);
  CHECK_OK(filch_future_await_stop(common, HANG_TIME));
  cr_assert_str_eq(probes['A'].thread, WORKER_NAME "-1");
  cr_assert_eq(counters_of(executor).submitted, 1);
  cr_assert_eq(counters_of(NULL).submitted, 1);
  // The worker lets go of the stage a moment after it has stopped.
  AWAIT(counters_of(NULL).idle_threads == counters_of(NULL).threads);
}

Test(stage_thread, stages_on_one_future_start_in_the_order_added) {
  for (int id = 'A'; id <= 'C'; id++) probe_after(source.future, id, &run_inline);
  for (int id = 'D'; id <= 'F'; id++) probe_after(source.future, id, &on_executor);
  pending_complete(source, 0);
  CHECK_OK(status_of(probes['F'].future));
  cr_assert_str_eq(probe_start_order(), "ABCDEF");
}

Test(stage_thread, a_losing_completer_runs_no_stage) {
  hold_probe('A');
  probe_after(source.future, 'A', &run_inline);
  probe_after(source.future, 'B', &run_inline);
  struct team *winner = team_start(1, complete_source, NULL);
  await_probe_start('A');
  cr_assert_eq(filch_promise_complete(source.promise, NULL), FILCH_ALREADY_SETTLED);
  cr_assert_eq(number_in(source.future), 0);
  cr_assert_eq(probes['B'].runs, 0);
  release_probe('A');
  team_join(winner);
  cr_assert_str_eq(probes['B'].thread, "team");
}

static int wait_for_own_stage(void *unused, void *value, void **result) {
  filch_future *own = future_of_number(unbox(value));
  CHECK_OK(filch_future_then(&own, add_one, unused, &run_inline));
  CHECK(is_pending(own));
  CHECK_OK(filch_future_take(own, FILCH_FOREVER, result));
  filch_future_release(own);
  return 0;
}

static int wait_for_other(void *future, void *value, void **result) {
  (void)value;
  *result = box(number_in(future));
  return 0;
}

Test(stage_thread, an_inline_stage_that_waits_runs_what_it_has_made_due_and_no_later_sibling) {
  filch_future *first = filch_future_retain(source.future);
  CHECK_OK(filch_future_then(&first, wait_for_own_stage, NULL, &run_inline));
  CHECK_OK(filch_future_then(&source.future, wait_for_other, first, &run_inline));
  pending_complete(source, 1);
  cr_assert_eq(number_in(source.future), 2);
  filch_future_release(first);
}

Test(stage_thread, an_inline_stage_may_wait_for_what_an_earlier_sibling_has_made_due) {
  filch_future *first = one_more_than(source.future), *child = one_more_than(first);
  CHECK_OK(filch_future_then(&source.future, wait_for_other, child, &run_inline));
  pending_complete(source, 1);
  cr_assert_eq(number_in(source.future), 3);
  filch_future_release(first);
  filch_future_release(child);
}

Test(stage_thread, cancel_raises_a_running_stages_flag) {
  probes['A'].sleeps = true;
  filch_future *stage = probe_after(source.future, 'A', &on_executor);
  pending_complete(source, 0);
  await_probe_start('A');
  CHECK_OK(filch_future_cancel(stage, true, NULL));
  CHECK_OK(filch_future_await_stop(stage, HANG_TIME));
  cr_assert_eq(probes['A'].destroyed_results, 1);
}

Test(stage_thread, a_stage_fails_if_its_executor_is_shut_down_whenever_it_was_added) {
  filch_future *before = probe_after(source.future, 'A', &on_executor);
  CHECK_OK(filch_executor_shutdown(executor));
  pending_complete(source, 0);
  cr_assert_eq(status_of(before), FILCH_SHUT_DOWN);
  cr_assert_eq(status_of(probe_after(source.future, 'B', &on_executor)), FILCH_SHUT_DOWN);
  cr_assert_str_empty(probe_start_order());
}

Test(stage_thread, a_stage_outlives_its_executor) {
  filch_stage_options lending_hooks = on_executor;
  lending_hooks.run_inline = true;
  filch_future *refused = probe_after(source.future, 'A', &on_executor);
  filch_future *inline_stage = probe_after(source.future, 'B', &lending_hooks);
  filch_future *cancelled = probe_after(source.future, 'C', &on_executor);
  CHECK_OK(filch_executor_destroy(executor));
  executor = executor_sized(1, 1, 1);
  CHECK_OK(filch_future_cancel(cancelled, true, NULL));
  pending_complete(source, 0);
  cr_assert_eq(status_of(refused), FILCH_SHUT_DOWN);
  cr_assert_eq(status_of(inline_stage), FILCH_OK);
}

// The worker is busy, and stages B and C meet a queue of one.
static void overfill(filch_policy policy, filch_status for_b, filch_status for_c) {
  use_policy(policy);
  occupy_worker(executor, 'A');
  filch_future *after_b = one_more_than(probe_after(source.future, 'B', &on_executor));
  probe_after(source.future, 'C', &on_executor);
  pending_complete(source, 0);
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  cr_assert_eq(status_of(after_b), for_b);
  cr_assert_eq(status_of(probes['C'].future), for_c);
  filch_future_release(after_b);
}

Test(stage_thread, abort_fails_the_stage_that_finds_no_room) {
  overfill(FILCH_POLICY_ABORT, FILCH_SHUT_DOWN, FILCH_REJECTED);
}

Test(stage_thread, caller_runs_has_the_completer_run_that_stage) {
  overfill(FILCH_POLICY_CALLER_RUNS, FILCH_SHUT_DOWN, FILCH_OK);
  cr_assert_str_eq(probes['C'].thread, own_thread_name());
}

Test(stage_thread, discard_settles_that_stage) {
  overfill(FILCH_POLICY_DISCARD, FILCH_SHUT_DOWN, FILCH_DISCARDED);
}

Test(stage_thread, discard_oldest_settles_the_queued_stage) {
  overfill(FILCH_POLICY_DISCARD_OLDEST, FILCH_DISCARDED, FILCH_SHUT_DOWN);
}

Test(stage_thread, stages_that_wait_for_room_keep_their_order) {
  use_policy(FILCH_POLICY_WAIT);
  occupy_worker(executor, 'A');
  for (int id = 'B'; id <= 'F'; id++) probe_after(source.future, id, &on_executor);
  struct team *completer = team_start(1, complete_source, NULL);
  await_asleep("team");
  release_probe('A');
  team_join(completer);
  CHECK_OK(status_of(probes['F'].future));
  cr_assert_str_eq(probe_start_order(), "ABCDEF");
}

Test(stage_thread, a_stage_that_is_cancelled_while_it_waits_for_room_stops_waiting) {
  occupy_worker(executor, 'A');
  submit_probes(executor, "BD");
  use_policy(FILCH_POLICY_WAIT);  // which leaves the queue above its capacity
  probe_after(source.future, 'C', &on_executor);
  struct team *completer = team_start(1, complete_source, NULL);
  await_asleep("team");
  CHECK_OK(filch_future_cancel(probes['C'].future, false, NULL));
  resize_executor(executor, 1, 1);  // wakes the completer, and makes no room
  AWAIT(thread_count("team") == 0);
  team_join(completer);
  cr_assert_eq(probes['C'].runs, 0);
}
