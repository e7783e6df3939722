// Completing a future against cancel, a new continuation and release, through the public API. The
// checker's heap fails any execution that leaks a future or touches a freed one.
#include <stdlib.h>

#include "executor/core/backlog.h"
#include "tests/model/scenario.h"

enum { ANSWER = 42 };

static filch_promise *promise;
static filch_status completion, cancellation;
static filch_executor *executor;

static void *make_value(void) {
  int *value = malloc(sizeof *value);
  *value = ANSWER;
  return value;
}

static filch_future *make_promise(filch_promise **made) {
  filch_future *future = NULL;
  EXPECT(filch_promise_create(free, made, &future) == FILCH_OK);
  return future;
}

static filch_status complete_and_release(filch_promise *given) {
  void *value = make_value();
  filch_status status = filch_promise_complete(given, value);
  if (status) free(value);
  filch_promise_release(given);
  return status;
}

static void *complete(void *unused) {
  completion = complete_and_release(promise);
  return unused;
}

static void *cancel(void *future) {
  cancellation = filch_future_cancel(future, true, NULL);
  filch_future_release(future);
  return NULL;
}

static filch_status get_and_release(filch_future *future) {
  void *value = NULL;
  filch_status status = filch_future_get(future, FILCH_FOREVER, &value);
  if (!status) EXPECT(*(int *)value == ANSWER);
  filch_future_release(future);
  return status;
}

static void complete_against_cancel(void) {
  filch_future *future = make_promise(&promise);
  pthread_t completer = start(complete, NULL);
  pthread_t canceller = start(cancel, filch_future_retain(future));
  filch_status outcome = get_and_release(future);
  finish(completer);
  finish(canceller);
  EXPECT((completion == FILCH_OK) != (cancellation == FILCH_OK));
  EXPECT(outcome == (completion == FILCH_OK ? FILCH_OK : FILCH_CANCELLED));
}
MODEL_TESTS(future, complete_against_cancel, BOUNDED(2, 1), RANDOM(5000))

static void *take(void *future) {
  void *value = NULL;
  if (filch_future_take(future, FILCH_FOREVER, &value) == FILCH_OK) free(value);
  filch_future_release(future);
  return NULL;
}

// A value that went to both, or to neither and not to its destructor, would show in the heap.
static void two_takers(void) {
  filch_future *future = make_promise(&promise);
  pthread_t completer = start(complete, NULL), other = start(take, filch_future_retain(future));
  take(future);
  finish(completer);
  finish(other);
}
MODEL_TEST(future, two_takers, RANDOM(3000))

static struct stage {
  struct parcel parcel;
  int cleanups;
} stages[3];

static int copy_value(void *stage, void *value, void **result) {
  deliver(&((struct stage *)stage)->parcel);
  EXPECT(*(int *)value == ANSWER);
  *result = make_value();
  return 0;
}

static void clean_up(void *stage) { EXPECT(++((struct stage *)stage)->cleanups == 1); }

// Inline, unless there is an executor.
static filch_future *then(filch_future *chain, size_t index) {
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.executor = executor;
  options.run_inline = !executor;
  options.cleanup = clean_up;
  options.destroy_result = free;
  pack(&stages[index].parcel);
  EXPECT(filch_future_then(&chain, copy_value, &stages[index], &options) == FILCH_OK);
  return chain;
}

static void expect_stages(size_t count, bool have_run) {
  for (size_t i = 0; i < count; i++) {
    EXPECT(stages[i].cleanups == 1 && (!have_run || stages[i].parcel.deliveries == 1));
  }
}

static void *continue_and_release(void *future) {
  filch_future_release(then(future, 1));
  return NULL;
}

static void complete_against_two_continuations(void) {
  filch_future *future = make_promise(&promise);
  pthread_t completer = start(complete, NULL);
  pthread_t other = start(continue_and_release, filch_future_retain(future));
  EXPECT(get_and_release(then(future, 0)) == FILCH_OK);
  finish(completer);
  finish(other);
  expect_stages(2, true);
}
MODEL_TESTS(future, complete_against_two_continuations, BOUNDED(2, 1), RANDOM(10000))

// A stage whose only handle has gone skips steps that others need.
static void complete_against_a_growing_chain(void) {
  filch_future *chain = make_promise(&promise);
  pthread_t completer = start(complete, NULL);
  for (size_t i = 0; i < 3; i++) chain = then(chain, i);
  if (model_choose(2)) {
    filch_future_release(chain);
  } else {
    EXPECT(get_and_release(chain) == FILCH_OK);
  }
  finish(completer);
  expect_stages(3, true);
}
MODEL_TESTS(future, complete_against_a_growing_chain, BOUNDED(3, 1), RANDOM(5000))

static void complete_against_a_cancelled_stage(void) {
  filch_future *source = make_promise(&promise);
  filch_future *stage = then(filch_future_retain(source), 0);
  pthread_t completer = start(complete, NULL),
            canceller = start(cancel, filch_future_retain(stage));
  filch_future_release(then(source, 1));
  filch_status outcome = get_and_release(then(stage, 2));
  finish(completer);
  finish(canceller);
  EXPECT(outcome == (cancellation == FILCH_OK ? FILCH_CANCELLED : FILCH_OK));
  EXPECT(stages[1].parcel.deliveries == 1);
  expect_stages(3, cancellation != FILCH_OK);
}
MODEL_TESTS(future, complete_against_a_cancelled_stage, BOUNDED(2, 1), RANDOM(10000))

static int copy_plainly(void *stage, void *value, void **result) {
  clean_up(stage);
  return copy_value(stage, value, result);
}

// Inline stages without a cleanup are appended to one future, until its source settles.
static void complete_against_a_series(void) {
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = true;
  options.destroy_result = free;
  filch_future *chain = make_promise(&promise);
  pthread_t completer = start(complete, NULL);
  for (size_t i = 0; i < 3; i++) {
    pack(&stages[i].parcel);
    EXPECT(filch_future_then(&chain, copy_plainly, &stages[i], &options) == FILCH_OK);
  }
  unsigned ending = model_choose(3);
  if (ending == 0) EXPECT(get_and_release(chain) == FILCH_OK);
  if (ending == 1) filch_future_release(chain);
  if (ending == 2) cancel(chain);
  finish(completer);
  expect_stages(ending == 2 && !cancellation ? 2 : 3, true);
}
MODEL_TESTS(future, complete_against_a_series, BOUNDED(3, 1), RANDOM(10000))

static int hand_over(void *inner, void *value, filch_future **result) {
  EXPECT(*(int *)value == ANSWER);
  *result = filch_future_retain(inner);
  return 0;
}

static int add_up(void *stage, void *left, void *right, void **result) {
  EXPECT(*(int *)right == ANSWER);
  return copy_value(stage, left, result);
}

static void release(void *future) { filch_future_release(future); }

static void two_sources_against_cancel(void) {
  filch_promise *second = NULL;
  filch_future *chain = make_promise(&promise), *other = make_promise(&second);
  pthread_t completer = start(complete, NULL);
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = true;
  options.destroy_result = free;
  if (model_choose(2)) {
    options.cleanup = release;
    EXPECT(filch_future_compose(&chain, hand_over, other, &options) == FILCH_OK);
  } else {
    pack(&stages[0].parcel);
    EXPECT(filch_future_combine(&chain, other, add_up, &stages[0], &options) == FILCH_OK);
    filch_future_release(other);
  }
  pthread_t canceller = start(cancel, filch_future_retain(chain));
  bool is_completed = model_choose(2);
  if (is_completed) EXPECT(complete_and_release(second) == FILCH_OK);
  filch_status outcome = get_and_release(chain);
  finish(completer);
  finish(canceller);
  if (!is_completed) filch_promise_release(second);
  EXPECT(outcome == (cancellation ? FILCH_OK : FILCH_CANCELLED));
}
MODEL_TESTS(future, two_sources_against_cancel, BOUNDED(1, 2), RANDOM(20000))

static void complete_against_a_timeout(void) {
  filch_future *future = make_promise(&promise);
  pthread_t completer = start(complete, NULL);
  EXPECT(filch_future_timeout(future, 1000) == FILCH_OK);
  filch_status outcome = get_and_release(then(future, 0));
  finish(completer);
  EXPECT(outcome == (completion ? FILCH_EXPIRED : FILCH_OK));
}
MODEL_TEST(future, complete_against_a_timeout, RANDOM(5000))

static void combinators(void) {
  filch_promise *second = NULL;
  filch_future *sources[] = {make_promise(&promise), make_promise(&second)}, *combined = NULL;
  bool is_any = model_choose(2), is_cancelled = model_choose(2);
  pthread_t completer = start(complete, NULL), canceller = completer;
  EXPECT((is_any ? filch_future_any_of : filch_future_all_of)(sources, 2, &combined) == FILCH_OK);
  if (is_cancelled) canceller = start(cancel, filch_future_retain(combined));
  filch_future_release(sources[0]);
  filch_future_release(sources[1]);
  EXPECT(complete_and_release(second) == FILCH_OK);
  void *value = NULL;
  filch_status outcome = filch_future_get(combined, FILCH_FOREVER, &value);
  if (is_any && !outcome) EXPECT(*(int *)value == ANSWER);
  filch_future_release(combined);
  finish(completer);
  if (is_cancelled) finish(canceller);
  EXPECT(outcome == (is_cancelled && !cancellation ? FILCH_CANCELLED : FILCH_OK));
}
MODEL_TESTS(future, combinators, BOUNDED(2, 1), RANDOM(10000))

static int produce(void *stage, void **result) { return copy_value(stage, &(int){ANSWER}, result); }

static int sleep_until_interrupted(void *stage, void **result) {
  EXPECT(filch_sleep(FILCH_FOREVER) == FILCH_INTERRUPTED);
  return produce(stage, result);
}

static filch_future *submit(int (*fn)(void *, void **), size_t index) {
  pack(&stages[index].parcel);
  filch_future *future = NULL;
  // A task without a cleanup takes a shorter way.
  filch_callable callable = {fn, &stages[index], model_choose(2) ? clean_up : NULL, free};
  if (!callable.cleanup) clean_up(&stages[index]);
  EXPECT(filch_submit_callable(executor, &callable, &future) == FILCH_OK);
  return future;
}

static void create_executor(size_t capacity) {
  model_explore(false);
  filch_executor_config config = filch_preset_single();
  config.queue_capacity = capacity;
  config.policy = FILCH_POLICY_WAIT;
  EXPECT(filch_executor_create(&config, &executor) == FILCH_OK);
  EXPECT(filch_executor_prestart(executor, 1) == 1);
  model_await_rest();
  model_explore(true);
}

static void a_task_against_cancel(void) {
  create_executor(model_choose(2) ? FILCH_UNBOUNDED : 2);
  filch_future *future = submit(model_choose(2) ? produce : sleep_until_interrupted, 0);
  filch_body_state body;
  cancellation = filch_future_cancel(future, true, &body);
  EXPECT(filch_future_await_stop(future, FILCH_FOREVER) == FILCH_OK);
  EXPECT(stages[0].cleanups == 1);
  EXPECT(stages[0].parcel.deliveries == (body != FILCH_BODY_NEVER_RUNS));
  EXPECT(get_and_release(future) == (cancellation ? FILCH_OK : FILCH_CANCELLED));
  end_executor(executor);
}
MODEL_TESTS(future, a_task_against_cancel, BOUNDED(1, 1), RANDOM(5000))

// The cancel may touch the executor while it is being destroyed.
static void a_task_and_its_stage_against_cancel_and_destroy(void) {
  create_executor(model_choose(2) ? FILCH_UNBOUNDED : 2);
  filch_future *task = submit(produce, 0);
  filch_future *stage = then(filch_future_retain(task), 1);
  bool cancels_task = model_choose(2);
  pthread_t canceller = start(cancel, cancels_task ? task : stage);
  if (model_choose(2)) {
    filch_future_release(cancels_task ? stage : task);
  } else {
    get_and_release(cancels_task ? stage : task);
  }
  end_executor(executor);
  finish(canceller);
  expect_stages(2, false);
}
MODEL_TEST(future, a_task_and_its_stage_against_cancel_and_destroy, RANDOM(10000))

static void *cancel_and_weed(void *future) {
  cancel(future);
  filch_backlog_compact(executor);
  return NULL;
}

// A cancelled task gives up its place at once, and a submitter may free it from under the worker.
static void cancelled_tasks_make_room(void) {
  create_executor(1);
  filch_future *first = submit(produce, 0);
  pthread_t canceller = start(cancel_and_weed, submit(produce, 1));
  filch_future *third = submit(produce, 2);
  filch_future_release(first);
  EXPECT(get_and_release(third) == FILCH_OK);
  finish(canceller);
  end_executor(executor);
  expect_stages(3, false);
}
MODEL_TEST(future, cancelled_tasks_make_room, RANDOM(6000))

static void a_delayed_task_against_cancel_and_shutdown(void) {
  create_executor(FILCH_UNBOUNDED);
  pack(&stages[0].parcel);
  filch_future *future = NULL;
  filch_callable callable = {produce, &stages[0], clean_up, free};
  EXPECT(filch_schedule(executor, &callable, 100000, &future) == FILCH_OK);
  pthread_t canceller = start(cancel, filch_future_retain(future));
  if (model_choose(2)) EXPECT(filch_executor_shutdown_now(executor, NULL, NULL) == FILCH_OK);
  end_executor(executor);
  filch_status outcome = get_and_release(future);
  finish(canceller);
  EXPECT((outcome == FILCH_CANCELLED) == (cancellation == FILCH_OK));
  expect_stages(1, outcome == FILCH_OK);
}
MODEL_TEST(future, a_delayed_task_against_cancel_and_shutdown, RANDOM(8000))

static int await_own_chain(void *unused, void **result) {
  (void)unused, (void)result;
  filch_future *sources[] = {then(submit(produce, 0), 1), make_promise(&promise)}, *all = NULL;
  EXPECT(filch_future_all_of(sources, 2, &all) == FILCH_OK);
  pthread_t completer = start(complete, NULL), canceller = start(cancel, sources[0]);
  filch_future_release(sources[1]);
  filch_status outcome = filch_future_get(all, FILCH_FOREVER, NULL);
  filch_future_release(all);
  finish(completer);
  finish(canceller);
  EXPECT(outcome == (cancellation ? FILCH_OK : FILCH_CANCELLED));
  return 0;
}

// The only worker waits for a chain that is queued behind it, so it must run that itself.
static void a_waiting_worker_helps(void) {
  create_executor(FILCH_UNBOUNDED);
  filch_future *waiter = NULL;
  EXPECT(filch_submit(executor, await_own_chain, NULL, &waiter) == FILCH_OK);
  EXPECT(filch_future_get(waiter, FILCH_FOREVER, NULL) == FILCH_OK);
  filch_future_release(waiter);
  end_executor(executor);
  expect_stages(2, false);
}
MODEL_TEST(future, a_waiting_worker_helps, RANDOM(8000))
