// Threads held in the middle of settling a future, or of adding a listener to one.
#include <criterion/criterion.h>

#include "tests/support/futures.h"
#include "tests/support/race.h"
#include "tests/support/threads.h"

static struct pending source;

static void set_up(void) { source = pending_create(); }

static void tear_down(void) {
  pending_release(source);
  CHECK(boxes_alive() == 0);
}

TestSuite(future_race, .init = set_up, .fini = tear_down);

struct held {
  struct race_gate *gate;
  struct team *team;
};

static struct held hold_at(const char *point, void (*main)(void *, unsigned), void *context) {
  struct held held = {.gate = race_hold(point, 1)};
  held.team = team_start(1, main, context);
  race_await_held(held.gate);
  return held;
}

static void finish(struct held held) {
  race_release(held.gate);
  team_join(held.team);
}

static void complete_with_one(void *promise, unsigned index) {
  (void)index;
  CHECK_OK(filch_promise_complete(promise, box(1)));
}

static void add_stage(void *stage, unsigned index) {
  (void)index;
  *(filch_future **)stage = one_more_than(source.future);
}

static void cancel(void *future, unsigned index) {
  (void)index;
  CHECK_OK(filch_future_cancel(future, true, NULL));
}

Test(future_race, the_promise_and_future_may_be_released_as_soon_as_the_value_is_seen) {
  struct held completer = hold_at("future settled", complete_with_one, source.promise);
  cr_assert_eq(number_in(source.future), 1);
  pending_release(source);
  source = (struct pending){0};
  finish(completer);
}

static int read_argument(void *argument, void **result) {
  *result = box(unbox(argument));
  return 0;
}

Test(future_race, a_tasks_future_and_argument_may_be_freed_as_soon_as_get_returns) {
  filch_executor *executor = executor_sized(1, 1, 1);
  struct race_gate *gate = race_hold("future settled", 1);
  filch_callable callable = {.fn = read_argument, .arg = box(5), .destroy_result = box_destroy};
  filch_future *future = NULL;
  CHECK_OK(filch_submit_callable(executor, &callable, &future));
  race_await_held(gate);
  cr_assert_eq(number_in(future), 5);
  box_destroy(callable.arg);
  filch_future_release(future);
  race_release(gate);
  CHECK_OK(filch_executor_destroy(executor));
}

Test(future_race, a_stalled_winner_holds_up_neither_losers_nor_new_stages) {
  struct held winner = hold_at("future claimed", complete_with_one, source.promise);
  cr_assert_eq(filch_promise_fail(source.promise, 2), FILCH_ALREADY_SETTLED);
  cr_assert_eq(filch_future_cancel(source.future, true, NULL), FILCH_ALREADY_SETTLED);
  filch_future *stage = one_more_than(source.future);
  cr_assert(is_pending(stage));
  finish(winner);
  cr_assert_eq(number_in(stage), 2);
  filch_future_release(stage);
}

Test(future_race, completing_does_not_wait_for_a_thread_that_is_adding_a_stage) {
  filch_future *earlier = one_more_than(source.future), *later = NULL;
  struct held adder = hold_at("listeners locked", add_stage, &later);
  pending_complete(source, 1);
  cr_assert_eq(number_in(source.future), 1);
  finish(adder);
  cr_assert_eq(number_in(earlier) + number_in(later), 4);
  filch_future_release(earlier);
  filch_future_release(later);
}

Test(future_race, completing_does_not_wait_for_a_thread_that_is_cancelling_a_stage) {
  filch_future *cancelled = one_more_than(source.future), *kept = one_more_than(source.future);
  struct held canceller = hold_at("listeners locked", cancel, cancelled);
  pending_complete(source, 1);
  finish(canceller);
  cr_assert_eq(number_in(kept), 2);
  cr_assert_eq(status_of(cancelled), FILCH_CANCELLED);
  filch_future_release(cancelled);
  filch_future_release(kept);
}

static struct latch composing = {1}, may_follow = {1};

static int follow_when_told(void *future, void *value, filch_future **inner) {
  latch_arrive(&composing);
  latch_wait(&may_follow);
  return follow(future, value, inner);
}

Test(future_race, a_cancelled_and_released_composition_lets_go_of_its_inner_future_once) {
  struct pending inner = pending_create();
  filch_future *outer = filch_future_retain(source.future);
  CHECK_OK(filch_future_compose(&outer, follow_when_told, filch_future_retain(inner.future),
                                &run_inline));
  struct held composer = {race_hold("listener followed", 1),
                          team_start(1, complete_with_one, source.promise)};
  latch_wait(&composing);
  CHECK_OK(filch_future_cancel(outer, true, NULL));
  filch_future_release(outer);
  latch_arrive(&may_follow);
  race_await_held(composer.gate);

  struct held completer = hold_at("listener source taken", complete_with_one, inner.promise);
  finish(composer);
  finish(completer);
  filch_promise_release(inner.promise);
  cr_assert_eq(boxes_alive(), 2);
  filch_future_release(inner.future);
}

Test(future_race, a_stage_cancelled_as_its_source_settles_never_runs) {
  filch_future *stage = probe_after(source.future, 'A', &run_inline);
  struct held completer = hold_at("listener source taken", complete_with_one, source.promise);
  filch_body_state body = FILCH_BODY_RUNNING;
  CHECK_OK(filch_future_cancel(stage, true, &body));
  cr_assert_eq(body, FILCH_BODY_NEVER_RUNS);
  filch_future_release(stage);
  finish(completer);
  cr_assert_eq(probes['A'].runs, 0);
  cr_assert_eq(probes['A'].cleanups, 1);
}
