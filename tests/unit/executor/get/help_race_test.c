// An executor's only worker waits for futures that depend on its own queue.
#include <criterion/criterion.h>

#include "tests/support/faults.h"
#include "tests/support/futures.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

static filch_executor *executor;
static filch_stage_options on_executor;
static struct pending outside;

static void set_up(void) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  on_executor = run_on(executor);
  outside = pending_create();
}

static void tear_down(void) {
  pending_release(outside);
  finish_probes(executor);
  CHECK(boxes_alive() == 0);
}

TestSuite(future_help, .init = set_up, .fini = tear_down);

static int make_one(void *unused, void **result) {
  (void)unused;
  *result = box(1);
  return 0;
}

static filch_future *submit(int (*fn)(void *, void **), void *arg) {
  filch_future *future = NULL;
  CHECK_OK(filch_submit_callable(executor, &(filch_callable){fn, arg, NULL, box_destroy}, &future));
  return future;
}

// Gives the future's number, or its status as the error.
static int get_and_release(void *future, void **result) {
  void *value = NULL;
  filch_status status = filch_future_get(future, FILCH_FOREVER, &value);
  if (!status) *result = box(value ? unbox(value) : 0);
  filch_future_release(future);
  return (int)status;
}

static filch_future *(*build)(void);

static int build_and_get(void *unused, void **result) {
  (void)unused;
  return get_and_release(build(), result);
}

static long number_of(filch_future *future) {
  long number = number_in(future);
  filch_future_release(future);
  return number;
}

static filch_future *on_worker(filch_future *(*builder)(void)) {
  build = builder;
  return submit(build_and_get, NULL);
}

static filch_future *sleeping_waiter(filch_future *(*builder)(void)) {
  filch_future *waiter = on_worker(builder);
  AWAIT(counters_of(executor).active_threads == 1);
  await_asleep(WORKER_NAME);
  return waiter;
}

#define LONG_CHAIN 50000

static filch_future *long_chain(void) {
  filch_future *chain = submit(make_one, NULL);
  for (int i = 1; i < LONG_CHAIN; i++) {
    CHECK_OK(filch_future_then(&chain, add_one, NULL, i % 5 < 3 ? &run_inline : &on_executor));
  }
  return chain;
}

Test(future_help, it_runs_a_task_and_its_stages) {
  cr_assert_eq(number_of(on_worker(long_chain)), LONG_CHAIN);
}

static int ignore(void *unused, filch_outcome outcome) {
  (void)unused, (void)outcome;
  return 0;
}

static int clear_fault(void *unused, void **result) {
  CHECK(fault_clear(MEMORY) > 0);
  return make_one(unused, result);
}

static filch_future *chain_without_memory(void) {
  filch_future *chain = submit(clear_fault, NULL);
  for (int i = 0; i < 100; i++) CHECK_OK(filch_future_observe(&chain, ignore, NULL, &run_inline));
  fault_after(MEMORY, 0);
  return chain;
}

Test(future_help, it_finds_the_task_without_memory) {
  cr_assert_eq(number_of(on_worker(chain_without_memory)), 1);
}

static filch_future *all_of_many(void) {
  filch_future *tasks[100], *all = NULL;
  for (size_t i = 0; i < LENGTH(tasks); i++) tasks[i] = submit(make_one, NULL);
  CHECK_OK(submit_probe(executor, 'A'));
  CHECK_OK(filch_future_all_of(tasks, LENGTH(tasks), &all));
  for (size_t i = 0; i < LENGTH(tasks); i++) filch_future_release(tasks[i]);
  return all;
}

Test(future_help, it_runs_the_inputs_of_all_of_and_nothing_else) {
  hold_probe('A');
  cr_assert_eq(number_of(on_worker(all_of_many)), 0);
}

static int submit_inner(void *unused, void *value, filch_future **inner) {
  (void)unused, (void)value;
  *inner = submit(make_one, NULL);
  return 0;
}

static filch_future *composed_and_combined(void) {
  filch_future *chain = filch_future_retain(outside.future), *right = submit(make_one, NULL);
  CHECK_OK(filch_future_compose(&chain, submit_inner, NULL, &run_inline));
  CHECK_OK(filch_future_combine(&chain, right, add_both, NULL, &on_executor));
  filch_future_release(right);
  return chain;
}

Test(future_help, it_wakes_for_a_task_that_another_thread_composes) {
  filch_future *waiter = sleeping_waiter(composed_and_combined);
  pending_complete(outside, 0);
  cr_assert_eq(number_of(waiter), 2);
}

static filch_future *stage_of_promise(void) {
  filch_future *chain = filch_future_retain(outside.future);
  CHECK_OK(filch_future_then(&chain, add_one, NULL, &on_executor));
  return chain;
}

Test(future_help, it_wakes_for_a_stage_that_is_queued_later) {
  filch_future *waiter = sleeping_waiter(stage_of_promise);
  pending_complete(outside, 4);
  cr_assert_eq(number_of(waiter), 5);
}

static filch_future *delayed_task(void) {
  filch_future *future = NULL;
  filch_callable callable = {make_one, NULL, NULL, box_destroy};
  CHECK_OK(filch_schedule(executor, &callable, 5 * MILLISECOND, &future));
  return future;
}

Test(future_help, it_wakes_for_a_delayed_task) {
  cr_assert_eq(number_of(on_worker(delayed_task)), 1);
}

static filch_future *middle;

static int recover_with_one(void *unused, filch_outcome failure, void **result) {
  (void)failure;
  return make_one(unused, result);
}

static filch_future *recovery_of_middle(void) {
  filch_future *chain = filch_future_retain(middle);
  CHECK_OK(filch_future_recover(&chain, recover_with_one, NULL, &on_executor));
  return chain;
}

static void wait_above_middle_while(filch_status (*revoke)(filch_future *, int64_t)) {
  middle = stage_of_promise();
  filch_future *waiter = sleeping_waiter(recovery_of_middle);
  CHECK_OK(revoke(middle, 0));
  cr_assert_eq(number_of(waiter), 1);
  filch_future_release(middle);
}

static filch_status cancel(filch_future *future, int64_t unused) {
  (void)unused;
  return filch_future_cancel(future, false, NULL);
}

Test(future_help, it_wakes_when_a_stage_on_the_way_is_cancelled) {
  wait_above_middle_while(cancel);
}

Test(future_help, it_wakes_when_a_stage_on_the_way_times_out) {
  wait_above_middle_while(filch_future_timeout);
}

static filch_future *timed_stage_of_stuck_task(void) {
  CHECK_OK(submit_probe(executor, 'A'));
  filch_future *chain = probe_after(probes['A'].future, 'B', &run_inline);
  CHECK_OK(filch_future_timeout(chain, MILLISECOND));
  return filch_future_retain(chain);
}

Test(future_help, it_takes_on_nothing_that_would_outlast_a_timeout) {
  hold_probe('A');
  filch_future *waiter = on_worker(timed_stage_of_stuck_task);
  cr_assert_eq(error_in(waiter), FILCH_EXPIRED);
  filch_future_release(waiter);
  CHECK_OK(filch_future_await_stop(probes['B'].future, HANG_TIME));  // the relay runs its cleanup
}

static filch_future *recovery_of_stuck_timed_task(void) {
  CHECK_OK(submit_probe(executor, 'A'));
  filch_future *chain = filch_future_retain(probes['A'].future);
  CHECK_OK(filch_future_timeout(chain, 100 * MILLISECOND));
  CHECK_OK(filch_future_recover(&chain, recover_with_one, NULL, &run_inline));
  return chain;
}

Test(future_help, it_does_not_run_a_source_that_has_a_timeout) {
  hold_probe('A');
  filch_future *waiter = on_worker(recovery_of_stuck_timed_task);
  AWAIT(!is_pending(waiter) || probes['A'].runs > 0);
  cr_assert_eq(probes['A'].runs, 0);
  cr_assert_eq(number_of(waiter), 1);
}

static filch_future *stage_of_middle(void) {
  CHECK_OK(filch_future_get(outside.future, HOUR, NULL));
  return one_more_than(middle);
}

Test(future_help, a_task_that_waits_for_its_own_stage_is_told) {
  middle = on_worker(stage_of_middle);
  pending_complete(outside, 0);
  cr_assert_eq(error_in(middle), FILCH_WOULD_DEADLOCK);
  filch_future_release(middle);
}

static int hand_over(void *future, void *value, filch_future **inner) {
  return follow(*(filch_future **)future, value, inner);
}

static filch_future *handle_of_middle(void) { return filch_future_retain(middle); }

Test(future_help, it_sleeps_on_a_stage_that_composes_its_own_dependent) {
  middle = filch_future_retain(outside.future);
  static filch_future *dependent;
  CHECK_OK(filch_future_compose(&middle, hand_over, &dependent, &run_inline));
  dependent = one_more_than(middle);
  pending_complete(outside, 0);
  filch_future *waiter = sleeping_waiter(handle_of_middle);
  CHECK_OK(filch_future_cancel(middle, false, NULL));
  cr_assert_eq(error_in(waiter), FILCH_CANCELLED);
  filch_future_release(waiter);
  filch_future_release(middle);
}

static void complete_outside(void *unused, unsigned index) {
  (void)unused, (void)index;
  pending_complete(outside, 4);
}

Test(future_help, completing_does_not_wait_for_a_worker_that_is_tracing_the_sources) {
  struct race_gate *gate = race_hold("listener source lent", 1);
  filch_future *waiter = on_worker(stage_of_promise);
  race_await_held(gate);
  team_join(team_start(1, complete_outside, NULL));
  pending_release(outside);
  outside = (struct pending){0};
  race_release(gate);
  cr_assert_eq(number_of(waiter), 5);
}

static int sum_subtree(void *depth, void **result) {
  if (!depth) return make_one(NULL, result);
  void *less = (void *)((uintptr_t)depth - 1);
  filch_future *chain = submit(sum_subtree, less), *right = submit(sum_subtree, less);
  CHECK_OK(filch_future_combine(&chain, right, add_both, NULL, &on_executor));
  filch_future_release(right);
  return get_and_release(chain, result);
}

Test(future_help, a_tree_of_tasks_that_wait_for_stages_finishes_on_any_number_of_workers) {
  race_delay_randomly(32);
  for (unsigned round = 0; round < scaled(40); round++) {
    resize_executor(executor, 1 + round % 4, 1 + round % 4);
    cr_assert_eq(number_of(submit(sum_subtree, (void *)7)), 128);
  }
}
