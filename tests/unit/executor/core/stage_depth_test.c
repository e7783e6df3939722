// However long a chain or wide a fan, it settles on a small stack.
#include <criterion/criterion.h>
#include <pthread.h>

#include "tests/support/futures.h"
#include "tests/support/heap.h"
#include "tests/support/random.h"

static long length;
static struct pending head;
static filch_future *tail;

static void set_up(void) {
  length = scaled(100000);
  head = pending_create();
  tail = filch_future_retain(head.future);
}

static void tear_down(void) {
  filch_future_release(tail);
  pending_release(head);
  AWAIT(boxes_alive() == 0);
}

TestSuite(stage_depth, .init = set_up, .fini = tear_down);

static void *call_step(void *step) {
  (*(void (**)(void))step)();
  return NULL;
}

static void on_small_stack(void (*step)(void)) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, 128 * KIB) == 0);
  CHECK(pthread_create(&thread, &attributes, call_step, &step) == 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
}

static void complete_head(void) { pending_complete(head, 0); }

static void fail_head(void) { CHECK_OK(filch_promise_fail(head.promise, 3)); }

static void cancel_head(void) { CHECK_OK(filch_future_cancel(head.future, true, NULL)); }

static void release_everything(void) {
  filch_future_release(tail);
  pending_release(head);
  tail = NULL;
  head = (struct pending){0};
}

static int compose_next(void *unused, void *value, filch_future **inner) {
  (void)unused;
  *inner = future_of_number(unbox(value) + 1);
  return 0;
}

static long cleanups;

static void count_cleanup(void *unused) {
  (void)unused;
  cleanups++;
}

// Stages of three kinds that each add one, with an any-of now and then.
static void build_chain(filch_stage_options options) {
  options.cleanup = count_cleanup;
  filch_future *one = future_of_number(1);
  for (long i = 0; i < length; i++) {
    CHECK_OK(i % 3 == 0   ? filch_future_then(&tail, add_one, NULL, &options)
             : i % 3 == 1 ? filch_future_compose(&tail, compose_next, NULL, &options)
                          : filch_future_combine(&tail, one, add_both, NULL, &options));
    if (i % 4 != 0) continue;
    filch_future *input = tail;
    CHECK_OK(filch_future_any_of(&input, 1, &tail));
    filch_future_release(input);
  }
  filch_future_release(one);
}

Test(stage_depth, a_long_chain_completes) {
  build_chain(run_inline);
  on_small_stack(complete_head);
  cr_assert_eq(number_in(tail), length);
}

Test(stage_depth, a_long_chain_fails) {
  build_chain(run_inline);
  on_small_stack(fail_head);
  cr_assert_eq(error_in(tail), 3);
}

Test(stage_depth, a_long_chain_is_cancelled) {
  build_chain(run_on(NULL));
  on_small_stack(cancel_head);
  cr_assert_eq(status_of(tail), FILCH_CANCELLED);
}

Test(stage_depth, a_long_chain_is_released) {
  build_chain(run_inline);
  on_small_stack(release_everything);
  cr_assert_eq(cleanups, length);
}

Test(stage_depth, a_long_chain_is_run_by_its_completer_for_a_full_executor) {
  filch_executor_config config = config_sized(1, 1, 0);
  config.policy = FILCH_POLICY_CALLER_RUNS;
  filch_executor *executor = executor_from(config);
  occupy_worker(executor, 'A');
  build_chain(run_on(executor));
  on_small_stack(complete_head);
  cr_assert_eq(number_in(tail), length);
  finish_probes(executor);
}

static int compose_until_done(void *unused, void *value, filch_future **inner) {
  compose_next(unused, value, inner);
  if (unbox(value) + 1 == length) return 0;
  return (int)filch_future_compose(inner, compose_until_done, NULL, &run_inline);
}

Test(stage_depth, a_loop_composes_futures_that_have_settled) {
  CHECK_OK(filch_future_compose(&tail, compose_until_done, NULL, &run_inline));
  on_small_stack(complete_head);
  cr_assert_eq(number_in(tail), length);
}

static int complete_next(void *promise, filch_outcome outcome) {
  CHECK_OK(filch_promise_complete(promise, box(unbox(outcome.value) + 1)));
  filch_promise_release(promise);
  return 0;
}

Test(stage_depth, callbacks_complete_one_promise_after_another) {
  for (long i = 0; i < length; i++) {
    struct pending next = pending_create();
    CHECK_OK(filch_future_observe(&tail, complete_next, next.promise, &run_inline));
    filch_future_release(tail);
    tail = next.future;
  }
  on_small_stack(complete_head);
  cr_assert_eq(number_in(tail), length);
}

static int poll_future(void *future, filch_outcome outcome) {
  (void)outcome;
  CHECK(filch_future_get(future, 0, NULL) == FILCH_TIMED_OUT);
  return 0;
}

Test(stage_depth, many_stages_on_one_future_each_wait) {
  struct pending never = pending_create();
  for (long i = 0; i < length; i++) {
    filch_future_release(tail);
    tail = filch_future_retain(head.future);
    CHECK_OK(filch_future_observe(&tail, poll_future, never.future, &run_inline));
  }
  on_small_stack(complete_head);
  cr_assert_eq(number_in(tail), 0);
  pending_release(never);
}
