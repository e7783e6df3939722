// What each kind of stage makes of each outcome.
#include <criterion/criterion.h>

#include "tests/support/futures.h"

static int five = 5, six = 6;

static void check_no_box_is_left(void) { CHECK(boxes_alive() == 0); }

TestSuite(stage, .fini = check_no_box_is_left);

// The value as it is, or the error negated.
static int to_number(void *unused, filch_outcome outcome, void **result) {
  (void)unused;
  CHECK(outcome.status ? outcome.value == NULL : outcome.error == 0);
  *result = box(outcome.status ? -outcome.error : unbox(outcome.value));
  return 0;
}

static int handle_badly(void *error, filch_outcome outcome, void **result) {
  return fail_with(error, outcome.value, result);
}

static unsigned observations;

static int observe(void *error, filch_outcome outcome) {
  (void)outcome;
  observations++;
  return error ? *(int *)error : 0;
}

static long finish_with_number(filch_future *future) {
  long number = number_in(future);
  filch_future_release(future);
  return number;
}

static int finish_with_error(filch_future *future) {
  int error = error_in(future);
  filch_future_release(future);
  return error;
}

Test(stage, then_maps_a_value_and_frees_it_once_no_future_carries_it) {
  filch_future *chain = future_of_number(1);
  for (int i = 0; i < 3; i++) CHECK_OK(filch_future_then(&chain, add_one, NULL, &run_inline));
  cr_assert_eq(boxes_alive(), 1);
  cr_assert_eq(finish_with_number(chain), 4);
}

Test(stage, a_failure_skips_then_and_reaches_recover_unchanged) {
  filch_future *chain = future_of_number(1);
  CHECK_OK(filch_future_then(&chain, fail_with, &five, &run_inline));
  filch_future *skipped = probe_after(chain, 'A', &run_inline);
  cr_assert_eq(probes['A'].runs, 0);
  cr_assert_eq(probes['A'].cleanups, 1);
  CHECK_OK(filch_future_recover(&chain, to_number, NULL, &run_inline));
  CHECK_OK(filch_future_recover(&skipped, to_number, NULL, &run_inline));
  cr_assert_eq(finish_with_number(chain), -5);
  cr_assert_eq(finish_with_number(skipped), -5);
}

Test(stage, a_value_passes_recover_without_being_copied) {
  filch_future *chain = future_of_number(3);
  CHECK_OK(filch_future_recover(&chain, handle_badly, &five, &run_inline));
  cr_assert_eq(boxes_alive(), 1);
  cr_assert_eq(finish_with_number(chain), 3);
}

Test(stage, a_stages_destructor_never_sees_a_value_that_only_passes_through) {
  struct pending pending;
  CHECK_OK(filch_promise_create(NULL, &pending.promise, &pending.future));
  CHECK_OK(filch_future_recover(&pending.future, to_number, NULL, &run_inline));
  long on_the_stack = 9;
  CHECK_OK(filch_promise_complete(pending.promise, &on_the_stack));
  cr_assert_eq(number_in(pending.future), 9);
  pending_release(pending);
}

Test(stage, handle_replaces_every_outcome) {
  filch_future *chain = future_of_number(1);
  CHECK_OK(filch_future_handle(&chain, handle_badly, &five, &run_inline));
  cr_assert_eq(error_in(chain), 5);
  CHECK_OK(filch_future_handle(&chain, handle_badly, &six, &run_inline));
  CHECK_OK(filch_future_handle(&chain, to_number, NULL, &run_inline));
  CHECK_OK(filch_future_handle(&chain, to_number, NULL, &run_inline));
  cr_assert_eq(finish_with_number(chain), -6);
}

Test(stage, an_observers_error_replaces_a_value_but_not_a_failure) {
  filch_future *chain = future_of_number(1);
  CHECK_OK(filch_future_observe(&chain, observe, NULL, &run_inline));
  cr_assert_eq(number_in(chain), 1);
  CHECK_OK(filch_future_observe(&chain, observe, &five, &run_inline));
  CHECK_OK(filch_future_observe(&chain, observe, &six, &run_inline));
  cr_assert_eq(finish_with_error(chain), 5);
  cr_assert_eq(observations, 3);
}

static filch_future *composed_with(filch_future *inner) {
  filch_future *chain = future_of_number(0);
  CHECK_OK(filch_future_compose(&chain, follow, filch_future_retain(inner), &run_inline));
  return chain;
}

Test(stage, compose_waits_for_the_inner_future_and_keeps_its_value) {
  struct pending inner = pending_create();
  filch_future *outer = composed_with(inner.future);
  cr_assert(is_pending(outer));
  pending_complete(inner, 8);
  pending_release(inner);
  cr_assert_eq(finish_with_number(outer), 8);
}

static int follow_and_fail(void *future, void *value, filch_future **inner) {
  return follow(future, value, inner) + 5;
}

Test(stage, compose_fails_without_an_inner_future_or_with_an_error) {
  filch_future *outer = composed_with(NULL);
  cr_assert_eq(status_of(outer), FILCH_INVALID);
  filch_future_release(outer);
  outer = future_of_number(0);
  CHECK_OK(filch_future_compose(&outer, follow_and_fail, future_of_number(1), &run_inline));
  cr_assert_eq(finish_with_error(outer), 5);
}

Test(stage, cancelling_a_composition_spares_the_inner_future_but_not_the_reverse) {
  struct pending inner = pending_create();
  filch_future *cancelled = composed_with(inner.future), *other = composed_with(inner.future);
  CHECK_OK(filch_future_cancel(cancelled, true, NULL));
  cr_assert(is_pending(inner.future));
  CHECK_OK(filch_future_cancel(inner.future, true, NULL));
  cr_assert_eq(status_of(other), FILCH_CANCELLED);
  cr_assert_eq(filch_future_state_of(other), FILCH_FUTURE_FAILED);
  filch_future_release(cancelled);
  filch_future_release(other);
  pending_release(inner);
}

Test(stage, combine_maps_both_values_after_their_handles_are_gone) {
  struct pending left = pending_create();
  filch_future *right = future_of_number(20);
  CHECK_OK(filch_future_combine(&left.future, right, add_both, NULL, &run_inline));
  filch_future_release(right);
  pending_complete(left, 1);
  cr_assert_eq(number_in(left.future), 21);
  CHECK_OK(filch_future_combine(&left.future, left.future, add_both, NULL, &run_inline));
  cr_assert_eq(number_in(left.future), 42);
  pending_release(left);
}

Test(stage, combine_waits_for_both_and_the_left_failure_wins) {
  struct pending left = pending_create();
  filch_future *right = future_of_error(2);
  CHECK_OK(filch_future_combine(&left.future, right, add_both, NULL, &run_inline));
  cr_assert(is_pending(left.future));
  CHECK_OK(filch_promise_fail(left.promise, 1));
  cr_assert_eq(error_in(left.future), 1);
  pending_release(left);
  filch_future_release(right);
}

Test(stage, cancelling_a_stage_skips_it_and_leaves_its_source_pending) {
  struct pending source = pending_create();
  filch_future *stage = probe_after(source.future, 'A', &run_inline);
  filch_future *sibling = one_more_than(source.future);
  filch_body_state body = FILCH_BODY_RUNNING;
  CHECK_OK(filch_future_cancel(stage, true, &body));
  cr_assert_eq(body, FILCH_BODY_NEVER_RUNS);
  cr_assert_eq(probes['A'].cleanups, 1);
  pending_complete(source, 1);
  cr_assert_eq(probes['A'].runs, 0);
  cr_assert_eq(finish_with_number(sibling), 2);
  filch_future_release(stage);
  pending_release(source);
}

Test(stage, all_of_waits_for_all_and_gives_the_leftmost_failure) {
  struct pending inputs[] = {pending_create(), pending_create(), pending_create()};
  filch_future *futures[] = {inputs[0].future, inputs[1].future, inputs[2].future}, *all = NULL;
  CHECK_OK(filch_future_all_of(futures, 3, &all));
  CHECK_OK(filch_promise_fail(inputs[2].promise, 3));
  CHECK_OK(filch_promise_fail(inputs[1].promise, 2));
  cr_assert(is_pending(all));
  pending_complete(inputs[0], 1);
  cr_assert_eq(finish_with_error(all), 2);
  for (int i = 0; i < 3; i++) pending_release(inputs[i]);
}

Test(stage, all_of_succeeds_with_null_even_for_no_futures) {
  filch_future *futures[] = {future_of_number(1), future_of_number(2)};
  for (size_t count = 0; count <= 2; count++) {
    filch_future *all = NULL;
    void *value = &value;
    CHECK_OK(filch_future_all_of(count ? futures : NULL, count, &all));
    cr_assert_eq(filch_future_get(all, 0, &value), FILCH_OK);
    cr_assert_null(value);
    filch_future_release(all);
  }
  for (int i = 0; i < 2; i++) filch_future_release(futures[i]);
}

Test(stage, cancelling_a_future_of_several_lets_go_of_them_and_cancels_none) {
  struct pending slow = pending_create();
  filch_future *futures[] = {future_of_number(1), slow.future}, *several[3];
  several[0] = filch_future_retain(futures[0]);
  CHECK_OK(filch_future_combine(&several[0], slow.future, add_both, NULL, &run_inline));
  CHECK_OK(filch_future_all_of(futures, 2, &several[1]));
  CHECK_OK(filch_future_any_of(&slow.future, 1, &several[2]));
  filch_future_release(futures[0]);
  for (int i = 0; i < 3; i++) CHECK_OK(filch_future_cancel(several[i], true, NULL));
  cr_assert_eq(boxes_alive(), 0);
  cr_assert(is_pending(slow.future));
  for (int i = 0; i < 3; i++) filch_future_release(several[i]);
  pending_release(slow);
}

Test(stage, any_of_follows_the_first_to_settle_even_if_it_fails) {
  struct pending slow = pending_create(), quick = pending_create();
  filch_future *any = NULL;
  CHECK_OK(filch_future_any_of((filch_future *[]){slow.future, quick.future}, 2, &any));
  CHECK_OK(filch_promise_fail(quick.promise, 4));
  cr_assert(is_pending(slow.future));
  pending_complete(slow, 1);
  pending_release(slow);
  cr_assert_eq(boxes_alive(), 0);
  cr_assert_eq(finish_with_error(any), 4);
  pending_release(quick);
}

Test(stage, any_of_settled_futures_follows_the_leftmost_and_keeps_no_loser) {
  filch_future *futures[] = {future_of_number(1), future_of_number(2)}, *any = NULL;
  CHECK_OK(filch_future_any_of(futures, 2, &any));
  for (int i = 0; i < 2; i++) filch_future_release(futures[i]);
  cr_assert_eq(boxes_alive(), 1);
  cr_assert_eq(finish_with_number(any), 1);
}
