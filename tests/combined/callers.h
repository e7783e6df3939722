// Running a function as a task or on a thread of its own, so that a hang in it fails the test.
#ifndef FILCH_TESTS_COMBINED_CALLERS_H
#define FILCH_TESTS_COMBINED_CALLERS_H

#include "tests/support/futures.h"
#include "tests/support/threads.h"

// Start from `{.fn = ..., .arg = ...}`. The test's thread waits for it outside the library.
struct call {
  void (*fn)(void *);
  void *arg;
  filch_future *future;  // of a task; set before `fn` starts
  struct team *thread;
  struct latch may_start, returned;
};

static inline int call_as_task(void *arg, void **result) {
  (void)result;
  struct call *call = arg;
  latch_wait(&call->may_start);
  call->fn(call->arg);
  latch_arrive(&call->returned);
  return 0;
}

static inline void start_task_with_timeout(struct call *call, filch_executor *executor,
                                           int64_t timeout) {
  call->may_start.count = call->returned.count = 1;
  CHECK_OK(filch_submit(executor, call_as_task, call, &call->future));
  if (timeout != FILCH_FOREVER) CHECK_OK(filch_future_timeout(call->future, timeout));
  latch_arrive(&call->may_start);
}

static inline void start_task(struct call *call, filch_executor *executor) {
  start_task_with_timeout(call, executor, FILCH_FOREVER);
}

static inline void finish_task(struct call *call) {
  latch_wait(&call->returned);
  CHECK_OK(filch_future_await_stop(call->future, HANG_TIME));
  filch_future_release(call->future);
}

static inline void run_as_task(filch_executor *executor, void (*fn)(void *), void *arg) {
  struct call call = {.fn = fn, .arg = arg};
  start_task(&call, executor);
  finish_task(&call);
}

static inline void call_as_thread(void *call, unsigned index) {
  (void)index;
  call_as_task(call, NULL);
}

// The thread is named "team".
static inline void start_thread(struct call *call) {
  call->returned.count = 1;
  call->thread = team_start(1, call_as_thread, call);
}

static inline void finish_thread(struct call *call) {
  latch_wait(&call->returned);
  team_join(call->thread);
}

static inline void run_on_thread(void (*fn)(void *), void *arg) {
  struct call call = {.fn = fn, .arg = arg};
  start_thread(&call);
  finish_thread(&call);
}

static inline void destroy_executor(void *executor) { CHECK_OK(filch_executor_destroy(executor)); }

// Whether `call` has returned once it and the workers have done all that they can.
static inline bool has_returned_at_rest(const struct call *call) {
  for (int round = 0; round < 5; round++) {
    await_asleep(WORKER_NAME);
    await_asleep("team");
  }
  return latch_is_open(&call->returned);
}

// For inline stages that have no result.
static const filch_stage_options inline_plain = {.size = sizeof inline_plain, .run_inline = true};

static inline int succeed(void *unused, void **result) {
  (void)unused, (void)result;
  return 0;
}

static inline filch_future *future_of_task(filch_executor *executor, int (*fn)(void *, void **),
                                           void *arg) {
  filch_future *future = NULL;
  CHECK_OK(filch_submit(executor, fn, arg, &future));
  return future;
}

// An untimed get, which must succeed. It releases the future.
static inline void consume(void *future) {
  CHECK_OK(filch_future_get(future, FILCH_FOREVER, NULL));
  filch_future_release(future);
}

static inline filch_executor *executor_with_policy(unsigned threads, size_t capacity,
                                                   filch_policy policy) {
  filch_executor_config config = config_sized(threads, threads, capacity);
  config.policy = policy;
  return executor_from(config);
}

#endif
