// What is pending is small, and what has lost or been cancelled is gone.
#include <criterion/criterion.h>

#include "tests/support/futures.h"
#include "tests/support/heap.h"
#include "tests/support/random.h"

#define SLACK (256 * KIB)

static filch_executor *executor;
static struct pending never;
static long baseline;

static int make_box(void *fails, void **result) {
  if (!fails) *result = box(1);
  return fails != NULL;
}

static filch_future *in_an_hour(void) {
  filch_callable callable = {make_box, box(0), box_destroy, NULL};
  filch_future *future = NULL;
  CHECK_OK(filch_schedule(executor, &callable, HOUR, &future));
  return future;
}

static void cancel_and_release(filch_future *future) {
  CHECK_OK(filch_future_cancel(future, false, NULL));
  filch_future_release(future);
}

static void set_up(void) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  never = pending_create();
  CHECK_OK(filch_future_timeout(never.future, HOUR / 2));
  baseline = heap_in_use();
}

static void tear_down(void) {
  pending_release(never);
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  CHECK_OK(filch_executor_destroy(executor));
}

TestSuite(future_memory, .init = set_up, .fini = tear_down);

static void check_nothing_is_held(void) {
  AWAIT(boxes_alive() == 0 && heap_in_use() < baseline + SLACK);
}

Test(future_memory, the_losers_of_any_of_and_their_timeouts_are_freed) {
  for (unsigned i = 0; i < scaled(50000); i++) {
    filch_callable callable = {make_box, i % 2 ? &never : NULL, NULL, box_destroy};
    filch_future *inputs[] = {NULL, never.future}, *any = NULL;
    CHECK_OK(filch_submit_callable(executor, &callable, &inputs[0]));
    CHECK_OK(filch_future_any_of(inputs, 2, &any));
    CHECK_OK(filch_future_timeout(any, HOUR));
    if (i % 99 == 0) CHECK(status_of(any) == (i % 2 ? FILCH_TASK_FAILED : FILCH_OK));
    filch_future_release(inputs[0]);
    filch_future_release(any);
  }
  check_nothing_is_held();
}

Test(future_memory, cancelled_dependents_leave_a_pending_source) {
  for (unsigned i = 0; i < scaled(50000); i++) {
    filch_future *stage = filch_future_retain(never.future), *all = NULL;
    CHECK_OK(filch_future_combine(&stage, never.future, add_both, NULL, NULL));
    CHECK_OK(filch_future_all_of(&never.future, 1, &all));
    cancel_and_release(one_more_than(never.future));
    cancel_and_release(stage);
    cancel_and_release(all);
  }
  check_nothing_is_held();
}

Test(future_memory, cancelled_timers_are_freed_behind_an_earlier_one) {
  for (unsigned i = 0; i < scaled(200000); i++) {
    cancel_and_release(in_an_hour());
    CHECK(boxes_alive() == 0);
  }
  check_nothing_is_held();
}

static void check_each_takes_at_most_128_bytes(void (*add)(void)) {
  const long count = 100000;
  for (long i = 0; i < count; i++) add();
  cr_assert_leq(heap_in_use() - baseline, count * 128 + SLACK);
}

static void add_stage(void) { CHECK_OK(filch_future_then(&never.future, add_one, NULL, NULL)); }

static void add_timeout(void) { CHECK_OK(filch_future_timeout(never.future, HOUR)); }

static void add_delayed_task(void) {
  CHECK_OK(filch_schedule(executor, &(filch_callable){.fn = make_box}, HOUR, NULL));
}

Test(future_memory, a_pending_stage_is_small) { check_each_takes_at_most_128_bytes(add_stage); }

Test(future_memory, a_pending_timeout_is_small) { check_each_takes_at_most_128_bytes(add_timeout); }

Test(future_memory, a_delayed_task_is_small) {
  check_each_takes_at_most_128_bytes(add_delayed_task);
}
