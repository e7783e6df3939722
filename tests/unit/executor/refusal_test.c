// A call that is refused, for its arguments or for lack of memory, says why and changes nothing.
#include <criterion/criterion.h>

#include "tests/support/faults.h"
#include "tests/support/futures.h"

static filch_executor *executor;
static struct pending source;
static filch_future *chain, *made;
static filch_completion_queue *queue;
static filch_callable callable;
static filch_stage_options options;
static filch_watch watch = FILCH_WATCH_INIT;
static filch_periodic periodic = FILCH_PERIODIC_INIT;
static atomic_int contexts;

static void *capture(void *user) {
  contexts++;
  return user;
}

static void release(void *user, void *context) {
  (void)user, (void)context;
  contexts--;
}

static int tick(void *unused, uint64_t missed) {
  (void)unused, (void)missed;
  return 0;
}

static void set_up(void) {
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.capture = capture;
  hooks.release = release;
  filch_executor_config config = config_sized(1, 1, FILCH_UNBOUNDED);
  config.hooks = &hooks;
  executor = executor_from(config);
  source = pending_create();
  chain = filch_future_retain(source.future);
  CHECK_OK(filch_completion_queue_create(&queue));
  callable = probe_callable('A');
  options = run_on(executor);
  options.cleanup = periodic.cleanup = callable.cleanup;
  periodic.arg = callable.arg;
  periodic.fn = tick;
  periodic.period_ns = periodic.initial_delay_ns = watch.timeout_ns = HOUR;
}

static void tear_down(void) {
  filch_future_release(chain);
  filch_future_release(made);
  pending_release(source);
  filch_completion_queue_destroy(queue);
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  CHECK_OK(filch_executor_destroy(executor));
  CHECK(boxes_alive() == 0 && contexts == 0);
}

TestSuite(refusal, .init = set_up, .fini = tear_down);

static void check_nothing_changed(void) {
  CHECK(chain == source.future && is_pending(chain) && made == NULL && contexts == 0);
  CHECK(probes['A'].runs == 0 && probes['A'].cleanups == 0);
  CHECK(counters_of(executor).scheduled == 0 && counters_of(executor).submitted == 0);
}

#define CHECK_INVALID(call, cause) (CHECK(is_invalid_for(call, cause)), check_nothing_changed())

Test(refusal, futures_and_promises_name_the_bad_argument) {
  filch_promise *promise = NULL;
  CHECK_INVALID(filch_promise_create(NULL, NULL, &made), "promise is NULL");
  CHECK_INVALID(filch_promise_create(NULL, &promise, NULL), "future is NULL");
  CHECK_INVALID(filch_promise_complete(NULL, NULL), "promise is NULL");
  CHECK_INVALID(filch_promise_fail(NULL, 1), "promise is NULL");
  CHECK_INVALID(filch_promise_fail(source.promise, 0), "error is 0");
  CHECK_INVALID(filch_future_get(NULL, 0, NULL), "future is NULL");
  CHECK_INVALID(filch_future_take(chain, 0, NULL), "result is NULL");
  CHECK_INVALID(filch_future_cancel(NULL, true, NULL), "future is NULL");
  CHECK_INVALID(filch_future_await_stop(NULL, 0), "future is NULL");
  cr_assert_null(filch_future_retain(NULL));
  cr_assert_eq(filch_future_error(NULL), 0);
  cr_assert_eq(filch_future_state_of(NULL), FILCH_FUTURE_FAILED);
}

Test(refusal, stages_name_the_bad_argument) {
  CHECK_INVALID(filch_future_then(NULL, add_one, NULL, NULL), "chain is NULL");
  CHECK_INVALID(filch_future_then(&made, add_one, NULL, NULL), "*chain is NULL");
  CHECK_INVALID(filch_future_then(&chain, NULL, NULL, NULL), "fn is NULL");
  CHECK_INVALID(filch_future_compose(&chain, NULL, NULL, NULL), "fn is NULL");
  CHECK_INVALID(filch_future_recover(&chain, NULL, NULL, NULL), "fn is NULL");
  CHECK_INVALID(filch_future_handle(&chain, NULL, NULL, NULL), "fn is NULL");
  CHECK_INVALID(filch_future_observe(&chain, NULL, NULL, NULL), "fn is NULL");
  CHECK_INVALID(filch_future_combine(&chain, NULL, add_both, NULL, NULL), "right is NULL");
  options.size = 0;
  CHECK_INVALID(filch_future_then(&chain, add_one, NULL, &options), "FILCH_STAGE_OPTIONS_INIT");

  filch_future *with_a_gap[] = {chain, NULL};
  CHECK_INVALID(filch_future_any_of(with_a_gap, 0, &made), "count is 0");
  CHECK_INVALID(filch_future_any_of(with_a_gap, 2, &made), "futures[1] is NULL");
  CHECK_INVALID(filch_future_any_of(with_a_gap, 1, NULL), "any is NULL");
  CHECK_INVALID(filch_future_all_of(with_a_gap, 2, &made), "futures[1] is NULL");
  CHECK_INVALID(filch_future_all_of(NULL, 1, &made), "futures is NULL");
  CHECK_INVALID(filch_future_all_of(with_a_gap, 1, NULL), "all is NULL");
}

Test(refusal, completion_queues_name_the_bad_argument) {
  int descriptor = 0;
  CHECK_INVALID(filch_completion_queue_create(NULL), "queue is NULL");
  CHECK_INVALID(filch_completion_queue_add(NULL, chain), "queue is NULL");
  CHECK_INVALID(filch_completion_queue_add(queue, NULL), "future is NULL");
  CHECK_INVALID(filch_completion_queue_take(NULL, 0, &made), "queue is NULL");
  CHECK_INVALID(filch_completion_queue_take(queue, 0, NULL), "future is NULL");
  CHECK_INVALID(filch_completion_queue_descriptor(NULL, &descriptor), "queue is NULL");
  CHECK_INVALID(filch_completion_queue_descriptor(queue, NULL), "descriptor is NULL");
}

Test(refusal, timeouts_and_delayed_tasks_name_the_bad_argument) {
  CHECK_INVALID(filch_future_timeout(NULL, 0), "future is NULL");
  CHECK_INVALID(filch_future_timeout_or(NULL, 0, &made, box_destroy), "future is NULL");
  CHECK_INVALID(filch_submit_watched(executor, &callable, NULL, &made), "watch is NULL");
  CHECK_INVALID(filch_submit_watched(executor, NULL, &watch, &made), "callable is NULL");
  watch.size = 1;
  CHECK_INVALID(filch_submit_watched(executor, &callable, &watch, &made), "FILCH_WATCH_INIT");
  CHECK_INVALID(filch_schedule(executor, NULL, 0, &made), "callable is NULL");
  callable.fn = NULL;
  CHECK_INVALID(filch_schedule_at(executor, &callable, 0, &made), "fn is NULL");
}

static filch_status start_series(void) {
  return filch_schedule_periodic(executor, &periodic, &made);
}

Test(refusal, periodic_tasks_name_the_bad_field) {
  CHECK_INVALID(filch_schedule_periodic(executor, NULL, &made), "periodic is NULL");
  periodic.cadence = (filch_cadence)3;
  CHECK_INVALID(start_series(), "periodic.cadence");
  periodic.cadence = FILCH_FIXED_DELAY;
  for (periodic.period_ns = -1; periodic.period_ns <= 0; periodic.period_ns++) {
    CHECK_INVALID(start_series(), "periodic.period_ns");
  }
  periodic.fn = NULL;
  CHECK_INVALID(start_series(), "periodic.fn");
  periodic.size = 0;
  CHECK_INVALID(start_series(), "FILCH_PERIODIC_INIT");
}

// Fails each allocation of the call in turn, until it succeeds. Starting the clock makes one too.
#define CHECK_SHORT_OF_MEMORY(call)                                                  \
  for (long granted = 0;; granted++) {                                               \
    fault_after(MEMORY, granted);                                                    \
    filch_status status = (call);                                                    \
    fault_clear(MEMORY);                                                             \
    if (status == FILCH_OK && granted > 0) break;                                    \
    CHECK((status == FILCH_NO_MEMORY || status == FILCH_NO_THREAD) && granted < 20); \
    check_nothing_changed();                                                         \
  }

Test(refusal, a_promise_or_queue_without_memory) {
  struct pending pending = {0};
  CHECK_SHORT_OF_MEMORY(filch_promise_create(NULL, &pending.promise, &pending.future));
  filch_completion_queue *other = NULL;
  CHECK_SHORT_OF_MEMORY(filch_completion_queue_create(&other));
  CHECK_SHORT_OF_MEMORY(filch_completion_queue_add(other, pending.future));
  pending_release(pending);
  filch_completion_queue_destroy(other);
}

Test(refusal, a_stage_without_memory) {
  CHECK_SHORT_OF_MEMORY(filch_future_combine(&chain, chain, add_both, callable.arg, &options));
  pending_complete(source, 2);
  cr_assert_eq(number_in(chain), 4);
}

Test(refusal, all_of_without_memory) {
  CHECK_SHORT_OF_MEMORY(filch_future_all_of(&chain, 1, &made));
}

Test(refusal, any_of_without_memory) {
  CHECK_SHORT_OF_MEMORY(filch_future_any_of(&chain, 1, &made));
}

Test(refusal, a_timeout_without_memory) {
  void *fallback = box(1);
  CHECK_SHORT_OF_MEMORY(filch_future_timeout_or(chain, HOUR, fallback, box_destroy));
  cr_assert_eq(unbox(fallback), 1);
}

Test(refusal, a_watched_task_without_memory) {
  CHECK_SHORT_OF_MEMORY(filch_submit_watched(executor, &callable, &watch, &made));
  CHECK_OK(status_of(made));
}

Test(refusal, a_delayed_task_without_memory) {
  CHECK_SHORT_OF_MEMORY(filch_schedule(executor, &callable, HOUR, &made));
}

Test(refusal, a_periodic_task_without_memory) { CHECK_SHORT_OF_MEMORY(start_series()); }

Test(refusal, settling_and_running_inline_stages_needs_no_memory) {
  CHECK_OK(filch_future_timeout(chain, HOUR));
  CHECK_OK(filch_future_all_of(&chain, 1, &made));
  CHECK_OK(filch_completion_queue_add(queue, probe_after(made, 'B', &run_inline)));
  fault_after(MEMORY, 0);
  CHECK_OK(filch_promise_complete(source.promise, NULL));
  fault_clear(MEMORY);
  cr_assert_eq(status_of(probes['B'].future), FILCH_OK);
  filch_future_release(probes['B'].future);
}
