/*
 * The one future type, promises, and completion queues.
 *
 * Who owns a result: the future does. `filch_future_get` and continuations borrow it for as long as
 * they hold the future. Its destructor, if one was given, runs once, when the last future that
 * carries the value is gone or when the value comes too late. `filch_future_take` moves it out.
 */
#ifndef FILCH_FUTURE_H
#define FILCH_FUTURE_H

#include <filch/base.h>

/** A handle to an outcome that settles once. Any thread may use it. It outlives its executor. */
typedef struct filch_future filch_future;

/** How a future settled. */
typedef struct filch_outcome {
  filch_status status; /**< `FILCH_OK`, `FILCH_TASK_FAILED`, or why there is no result */
  int error;           /**< the task's own error, with `FILCH_TASK_FAILED`; otherwise 0 */
  void *value;         /**< the result, with `FILCH_OK`; otherwise NULL */
} filch_outcome;

/** Adds a handle, to be released like the first. Returns `future`. */
FILCH_API filch_future *filch_future_retain(filch_future *future);

/** Gives up a handle. The task or stage goes on. May run the result's destructor. NULL is a no-op.
 */
FILCH_API void filch_future_release(filch_future *future);

/**
 * Waits up to `timeout_ns` for the future to settle, and lends its value through `result`, which
 * may be NULL. With `FILCH_FOREVER`, a worker runs the task itself if that is its own executor's
 * and has not started, and likewise the sources that the future needs. It runs no other task.
 * @return The outcome's status: `FILCH_OK`, `FILCH_TASK_FAILED`, `FILCH_CANCELLED`,
 * `FILCH_EXPIRED`, `FILCH_DISCARDED`, `FILCH_SHUT_DOWN`, `FILCH_ABANDONED`, or why a stage was
 * refused. If it has not settled: `FILCH_TIMED_OUT`, `FILCH_INTERRUPTED`, or `FILCH_WOULD_DEADLOCK`
 * in its own task.
 */
FILCH_API filch_status filch_future_get(filch_future *future, int64_t timeout_ns, void **result);

/**
 * `filch_future_get`, but the value becomes the caller's and its destructor will not run.
 * @return Also `FILCH_INVALID` if a value that has a destructor has been taken already.
 */
FILCH_API filch_status filch_future_take(filch_future *future, int64_t timeout_ns, void **result);

/** The task's own error if the future has settled with `FILCH_TASK_FAILED`, or else 0. */
FILCH_API int filch_future_error(const filch_future *future);

typedef enum filch_future_state {
  FILCH_FUTURE_PENDING,
  FILCH_FUTURE_SUCCEEDED,
  FILCH_FUTURE_FAILED, /**< for any reason, the cancellation of its source included */
  FILCH_FUTURE_CANCELLED,
} filch_future_state;

/** Never blocks. NULL counts as failed. */
FILCH_API filch_future_state filch_future_state_of(const filch_future *future);

/** Whether a task's body can still touch its argument. */
typedef enum filch_body_state {
  FILCH_BODY_NEVER_RUNS, /**< also for a future that has no body */
  FILCH_BODY_RUNNING,    /**< `filch_future_await_stop` waits for it */
  FILCH_BODY_FINISHED,
} filch_body_state;

/**
 * Settles the future as cancelled, at once. An unstarted task leaves its queue and has its cleanup
 * run here. A running one goes on, with its flag raised if `interrupt` is set. Runs inline
 * continuations, and leaves the future's sources alone. `body` may be NULL, and is always set.
 * @return `FILCH_ALREADY_SETTLED` if it came too late; nothing changes then.
 */
FILCH_API filch_status filch_future_cancel(filch_future *future, bool interrupt,
                                           filch_body_state *body);

/**
 * Waits until the body has stopped or will never run, and its cleanup is done.
 * @return `FILCH_TIMED_OUT`, `FILCH_INTERRUPTED`, or `FILCH_WOULD_DEADLOCK` in its own task.
 */
FILCH_API filch_status filch_future_await_stop(filch_future *future, int64_t timeout_ns);

/** Whether the calling task's flag is raised: by a cancel, a timeout or `shutdown_now`. */
FILCH_API bool filch_is_interrupted(void);

/** Sleeps. Any thread. @return `FILCH_INTERRUPTED` as soon as the calling task's flag is raised. */
FILCH_API filch_status filch_sleep(int64_t duration_ns);

/** The right to settle a future. Any number of threads may try; the first wins. */
typedef struct filch_promise filch_promise;

/**
 * Makes a promise and a handle to its future. `destroy_value` may be NULL.
 * @return `FILCH_INVALID` or `FILCH_NO_MEMORY`.
 */
FILCH_API filch_status filch_promise_create(void (*destroy_value)(void *), filch_promise **promise,
                                            filch_future **future);

/**
 * Settles the future, without a lock, and then runs its inline continuations.
 * @return `FILCH_ALREADY_SETTLED` if it came too late; `value` is then still the caller's.
 */
FILCH_API filch_status filch_promise_complete(filch_promise *promise, void *value);

/** The same with a task error. @return Also `FILCH_INVALID` if `error` is 0. */
FILCH_API filch_status filch_promise_fail(filch_promise *promise, int error);

/** Frees the promise. A future that is still pending fails with `FILCH_ABANDONED`. */
FILCH_API void filch_promise_release(filch_promise *promise);

/** Hands out futures in the order in which they settle. Any thread may add or take. */
typedef struct filch_completion_queue filch_completion_queue;

/** @return `FILCH_INVALID` or `FILCH_NO_MEMORY`. */
FILCH_API filch_status filch_completion_queue_create(filch_completion_queue **queue);

/** Releases the futures that were not taken, and cancels none. NULL is a no-op. */
FILCH_API void filch_completion_queue_destroy(filch_completion_queue *queue);

/**
 * Has the queue report `future` once it settles. The caller keeps its own handle.
 * @return `FILCH_INVALID` or `FILCH_NO_MEMORY`.
 */
FILCH_API filch_status filch_completion_queue_add(filch_completion_queue *queue,
                                                  filch_future *future);

/** The same with a `tag` of the caller's, which says what the future was for however it settles. */
FILCH_API filch_status filch_completion_queue_add_tagged(filch_completion_queue *queue,
                                                         filch_future *future, void *tag);

/**
 * Waits up to `timeout_ns` for a settled future, and gives the caller a handle to release. A
 * timeout of 0 polls. @return `FILCH_TIMED_OUT` or `FILCH_INTERRUPTED`.
 */
FILCH_API filch_status filch_completion_queue_take(filch_completion_queue *queue,
                                                   int64_t timeout_ns, filch_future **future);

/** The same, and gives the future's tag, or NULL if it has none. `tag` may be NULL. */
FILCH_API filch_status filch_completion_queue_take_tagged(filch_completion_queue *queue,
                                                          int64_t timeout_ns, filch_future **future,
                                                          void **tag);

/**
 * A descriptor for poll, epoll or libuv. When it is readable, take with a timeout of 0 until that
 * times out, which also clears it. It is the queue's: do not read or close it.
 * @return `FILCH_INVALID` or `FILCH_NO_DESCRIPTOR`.
 */
FILCH_API filch_status filch_completion_queue_descriptor(filch_completion_queue *queue,
                                                         int *descriptor);

#endif
