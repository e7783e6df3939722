// Threads build random graphs of futures while they complete, fail, cancel, time out and release
// them. Every callback runs once and every value is destroyed once.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/futures.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"
#include "tests/support/virtual_clock.h"

#define THREADS 4
#define STEPS 400
#define SLOTS 12

// A thread takes a handle out to use it, so it may well hold the only one.
static _Atomic(filch_future *) futures[SLOTS];
static _Atomic(filch_promise *) promises[SLOTS];
static filch_executor *executor;
static filch_completion_queue *queue;
static unsigned round_number;

// Others may still be borrowing these, and nothing tells when a stage without a cleanup is over.
// So they are destroyed only once the library's threads have ended.
static void **taken;
static atomic_uint taken_count;

static atomic_long open_calls, queued_futures;
static atomic_ulong outcomes_seen[FILCH_NO_DESCRIPTOR];

static _Thread_local uint64_t random_state;

static unsigned below(unsigned bound) { return random_below(&random_state, bound); }

static int64_t short_time(void) { return below(300) * MICROSECOND; }

// Relaxed, so that it hides no race from ThreadSanitizer.
#define COUNT_BY(counter, amount) \
  atomic_fetch_add_explicit(&(counter), amount, memory_order_relaxed)

// The argument of a task, stage or watch. Its fields are plain, for the sanitizers to guard.
struct call {
  unsigned runs;
  bool must_run;
  int error;
  filch_future *inner;
};

static struct call *open_call(void) {
  struct call *call = calloc(1, sizeof *call);
  CHECK(call != NULL);
  call->error = below(5) == 0;
  COUNT_BY(open_calls, 1);
  return call;
}

static void close_call(void *arg) {
  struct call *call = arg;
  CHECK(call->runs == 1 || !call->must_run);
  filch_future_release(call->inner);
  free(call);
  CHECK(atomic_fetch_sub_explicit(&open_calls, 1, memory_order_release) > 0);
}

static void check_value(void *value) { CHECK(value == NULL || unbox(value) == 1); }

static int run_task(void *arg, void **result) {
  struct call *call = arg;
  CHECK(call->runs++ == 0);
  if (!call->error && result) *result = box(1);
  return call->error;
}

static int run_then(void *call, void *value, void **result) {
  check_value(value);
  return run_task(call, result);
}

static int run_combine(void *call, void *left, void *right, void **result) {
  check_value(left);
  return run_then(call, right, result);
}

static int run_compose(void *arg, void *value, filch_future **inner) {
  struct call *call = arg;
  *inner = call->inner;
  call->inner = NULL;
  return run_then(call, value, NULL);
}

static int run_handle(void *call, filch_outcome outcome, void **result) {
  CHECK((outcome.status == FILCH_TASK_FAILED) == (outcome.error != 0));
  CHECK(outcome.status == FILCH_OK || outcome.value == NULL);
  COUNT_BY(outcomes_seen[outcome.status], 1);
  return run_then(call, outcome.value, result);
}

static int run_observe(void *call, filch_outcome outcome) {
  return run_handle(call, outcome, NULL);
}

static void end_watch(void *call, filch_outcome outcome) {
  run_observe(call, outcome);
  close_call(call);
}

static int run_three_times(void *call, uint64_t missed) {
  (void)missed;
  return ++((struct call *)call)->runs == 3 ? FILCH_END_SERIES : 0;
}

static void put(filch_future *future) {
  filch_future_release(atomic_exchange(&futures[below(SLOTS)], future));
}

static filch_future *new_promise(void) {
  struct pending pending = pending_create();
  filch_promise_release(atomic_exchange(&promises[below(SLOTS)], pending.promise));
  return pending.future;
}

static filch_status submit_watched(const filch_callable *callable, filch_future **future) {
  filch_watch watch = FILCH_WATCH_INIT;
  watch.timeout_ns = short_time();
  watch.user = open_call();
  watch.on_completion = end_watch;
  filch_status status = filch_submit_watched(executor, callable, &watch, future);
  if (status) close_call(watch.user);
  return status;
}

static filch_future *new_task(void) {
  filch_callable callable = {run_task, open_call(), close_call, box_destroy};
  filch_periodic periodic = {sizeof periodic, run_three_times,  callable.arg,           close_call,
                             short_time(),    1 + short_time(), (filch_cadence)below(3)};
  filch_future *future = NULL;
  unsigned kind = below(5);
  filch_status status = kind == 0   ? filch_schedule(executor, &callable, short_time(), &future)
                        : kind == 1 ? filch_schedule_periodic(executor, &periodic, &future)
                        : kind == 2 ? submit_watched(&callable, &future)
                                    : filch_submit_callable(executor, &callable, &future);
  if (!status) return future;
  CHECK(status == FILCH_REJECTED || status == FILCH_SHUT_DOWN);
  close_call(callable.arg);
  return new_promise();
}

// Without a cleanup, tasks and stages take shorter ways, and inline stages share a future.
static int run_bare(void *fails, void **result) {
  if (!fails) *result = box(1);
  return fails != NULL;
}

static filch_future *new_bare_task(void) {
  filch_callable callable = {run_bare, below(5) ? NULL : &callable, NULL, box_destroy};
  filch_future *future = NULL;
  filch_status status = below(4) ? filch_submit_callable(executor, &callable, &future)
                                 : filch_schedule(executor, &callable, short_time(), &future);
  return status ? new_promise() : future;
}

static filch_future *pick(void) {
  filch_future *future = atomic_exchange(&futures[below(SLOTS)], NULL);
  return future ? future : below(2) ? new_promise() : below(3) ? new_task() : new_bare_task();
}

static void settle_a_promise(void) {
  filch_promise *promise = atomic_exchange(&promises[below(SLOTS)], NULL);
  if (!promise) return;
  void *value = box(1);
  bool fails = below(4) == 0;
  filch_status status =
      fails ? filch_promise_fail(promise, 1) : filch_promise_complete(promise, value);
  CHECK(status == FILCH_OK || status == FILCH_ALREADY_SETTLED);
  if (status || fails) box_destroy(value);
  filch_promise_release(promise);
}

static int run_bare_then(void *fails, void *value, void **result) {
  check_value(value);
  return run_bare(fails, result);
}

static void extend_barely(filch_future **chain) {
  filch_stage_options options = below(4) ? run_inline : run_on(executor);
  for (unsigned stages = 1 + below(4); stages > 0; stages--) {
    CHECK_OK(filch_future_then(chain, run_bare_then, below(16) ? NULL : chain, &options));
  }
}

static void extend(filch_future **chain) {
  filch_stage_options options = run_on(below(3) ? executor : NULL);
  options.run_inline = below(2);
  options.cleanup = close_call;
  struct call *call = open_call();
  unsigned kind = below(8);
  if (kind < 3) call->inner = pick();
  CHECK_OK(kind == 0   ? filch_future_combine(chain, call->inner, run_combine, call, &options)
           : kind < 3  ? filch_future_compose(chain, run_compose, call, &options)
           : kind == 3 ? filch_future_then(chain, run_then, call, &options)
           : kind == 4 ? filch_future_recover(chain, run_handle, call, &options)
           : kind == 5 ? filch_future_observe(chain, run_observe, call, &options)
                       : filch_future_handle(chain, run_handle, call, &options));
}

// Nobody can cancel this stage, so it must run.
static void witness(filch_future *future) {
  filch_stage_options options = run_inline;
  options.cleanup = close_call;
  struct call *call = open_call();
  call->must_run = true;
  CHECK_OK(filch_future_observe(&future, run_observe, call, &options));
  filch_future_release(future);
}

static void add_combinator(filch_future **future) {
  filch_future *inputs[] = {*future, pick(), pick()};
  size_t count = 1 + below(3);
  CHECK_OK((below(2) ? filch_future_all_of : filch_future_any_of)(inputs, count, future));
  for (size_t i = 0; i < LENGTH(inputs); i++) put(inputs[i]);
}

static void take_value(filch_future *future) {
  void *value = NULL;
  if (filch_future_take(future, below(2) * MICROSECOND, &value) != FILCH_OK || !value) return;
  check_value(value);
  taken[COUNT_BY(taken_count, 1)] = value;
}

static void take_from_queue(int64_t timeout) {
  filch_future *future = NULL;
  if (filch_completion_queue_take(queue, timeout, &future) != FILCH_OK) return;
  CHECK(!is_pending(future));
  COUNT_BY(queued_futures, -1);
  filch_future_release(future);
}

static void step(void) {
  filch_future *future = pick();
  unsigned choice = below(20);
  if (choice < 6) {
    (choice < 4 ? extend : extend_barely)(&future);
  } else if (choice < 9) {
    settle_a_promise();
  } else if (choice < 11) {
    filch_future_cancel(future, below(2), NULL);
  } else if (choice == 11) {
    CHECK_OK(filch_future_timeout(future, below(4) ? short_time() : HOUR));
  } else if (choice == 12) {
    CHECK_OK(filch_future_timeout_or(future, short_time(), box(1), box_destroy));
  } else if (choice < 15) {
    add_combinator(&future);
  } else if (choice == 15) {
    put(filch_future_retain(future));
  } else if (choice == 16) {
    take_value(future);
  } else if (choice == 17) {
    COUNT_BY(queued_futures, 1);
    CHECK_OK(filch_completion_queue_add(queue, future));
    take_from_queue(0);
  } else {
    witness(future);
    return;
  }
  if (below(8) == 0) {
    filch_future_release(future);
  } else {
    put(future);
  }
}

static void take_steps(void *unused, unsigned index) {
  (void)unused;
  random_state = random_seed((uint64_t)round_number * THREADS + index);
  unsigned shuts_down_at = index == 0 ? STEPS / 2 + below(STEPS) : STEPS;
  for (unsigned i = 0; i < STEPS; i++) {
    step();
    if (i != shuts_down_at) continue;
    CHECK_OK(below(2) ? filch_executor_shutdown(executor)
                      : filch_executor_shutdown_now(executor, NULL, NULL));
  }
}

static void play_round(void) {
  filch_executor_config config = config_sized(1, 2, round_number % 3 ? 4 : FILCH_UNBOUNDED);
  config.policy = (filch_policy)(round_number % (FILCH_POLICY_WAIT + 1));
  config.wait_timeout_ns = 50 * MICROSECOND;
  config.cancel_delayed_on_shutdown = round_number % 2;
  executor = executor_from(config);
  team_join(team_start(THREADS, take_steps, NULL));

  CHECK_OK(filch_executor_destroy(executor));
  for (int i = 0; i < SLOTS; i++) {
    filch_future_release(atomic_exchange(&futures[i], NULL));
    filch_promise_release(atomic_exchange(&promises[i], NULL));
  }
  AWAIT((take_from_queue(MILLISECOND), queued_futures == 0));
  AWAIT(open_calls == 0 && boxes_alive() == taken_count && armed_timers() == 0);
}

static void play_rounds(unsigned rounds) {
  CHECK((taken = calloc((size_t)rounds * THREADS * STEPS, sizeof *taken)));
  CHECK_OK(filch_completion_queue_create(&queue));
  for (round_number = 0; round_number < rounds; round_number++) play_round();
  filch_completion_queue_destroy(queue);
  CHECK_OK(filch_finalise());
  while (taken_count > 0) box_destroy(taken[--taken_count]);
  free(taken);
  CHECK(boxes_alive() == 0);
  const filch_status expected[] = {FILCH_OK,      FILCH_TASK_FAILED, FILCH_CANCELLED,
                                   FILCH_EXPIRED, FILCH_ABANDONED,   FILCH_SHUT_DOWN};
  for (size_t i = 0; i < LENGTH(expected); i++) cr_assert_gt(outcomes_seen[expected[i]], 0);
}

Test(future_graph, everything_happens_once_at_full_speed) { play_rounds(scaled(120)); }

Test(future_graph, everything_happens_once_with_delays_at_the_race_points) {
  race_delay_randomly(6);
  play_rounds(scaled(60));
}
