/*
 * Timeouts and scheduled tasks. One clock thread, started on first use, keeps them all and runs no
 * user code. Any thread may call. A negative delay counts as none, and a huge one saturates.
 */
#ifndef FILCH_SCHEDULE_H
#define FILCH_SCHEDULE_H

#include <filch/executor.h>
#include <limits.h>

/**
 * Unless `future` settles within `timeout_ns`, fails it with `FILCH_EXPIRED`. Its task is then
 * dropped or has its flag raised, as by a cancel. It needs no free worker.
 * @return `FILCH_INVALID`, `FILCH_NO_MEMORY` or `FILCH_NO_THREAD`, and then changes nothing.
 */
FILCH_API filch_status filch_future_timeout(filch_future *future, int64_t timeout_ns);

/**
 * The same, but the future succeeds with `fallback`. With `FILCH_OK` that value is the library's,
 * and `destroy_fallback`, which may be NULL, runs on it if nobody takes it.
 */
FILCH_API filch_status filch_future_timeout_or(filch_future *future, int64_t timeout_ns,
                                               void *fallback, void (*destroy_fallback)(void *));

/** Start from `FILCH_WATCH_INIT`. Any callback may be NULL. They run as inline stages do. */
typedef struct filch_watch {
  size_t size;        /**< of this struct, so that it can grow */
  int64_t timeout_ns; /**< counted from the call. Default: forever */
  void *user;
  void (*on_timeout)(void *user);
  void (*on_error)(void *user, filch_outcome failure); /**< for every other failure */
  /** Last, and exactly once. After a timeout or cancel, the body may still be running. */
  void (*on_completion)(void *user, filch_outcome outcome);
} filch_watch;

#define FILCH_WATCH_INIT \
  { sizeof(filch_watch), FILCH_FOREVER, NULL, NULL, NULL, NULL }

/** `filch_submit_callable` with a timeout and callbacks. A task that is refused gets none. */
FILCH_API filch_status filch_submit_watched(filch_executor *executor,
                                            const filch_callable *callable,
                                            const filch_watch *watch, filch_future **future);

/**
 * Submits a task once `delay_ns` has passed. Equal deadlines keep their order. The task is accepted
 * now, so a full queue does not reject it later. `future` may be NULL.
 * @return `FILCH_SHUT_DOWN`, `FILCH_INVALID`, `FILCH_NO_MEMORY` or `FILCH_NO_THREAD`. Nothing was
 * scheduled then, and the argument is still the caller's.
 */
FILCH_API filch_status filch_schedule(filch_executor *executor, const filch_callable *callable,
                                      int64_t delay_ns, filch_future **future);

/** The same at a time on the clock of `filch_now`. */
FILCH_API filch_status filch_schedule_at(filch_executor *executor, const filch_callable *callable,
                                         int64_t deadline_ns, filch_future **future);

typedef enum filch_cadence {
  FILCH_FIXED_RATE,             /**< on a grid of periods; a late run is told how many it missed */
  FILCH_FIXED_RATE_CATCHING_UP, /**< on the grid, with missed runs made up back to back */
  FILCH_FIXED_DELAY,            /**< a period after the previous run has ended */
} filch_cadence;

/** What a periodic task returns to end its series, whose future then succeeds. */
#define FILCH_END_SERIES INT_MIN

/** Start from `FILCH_PERIODIC_INIT`. */
typedef struct filch_periodic {
  size_t size; /**< of this struct, so that it can grow */
  /** Runs never overlap. An error goes to the executor's hook and counter, and the series goes on.
   */
  int (*fn)(void *arg, uint64_t missed);
  void *arg;
  void (*cleanup)(void *arg); /**< once, after the last run */
  int64_t initial_delay_ns;
  int64_t period_ns; /**< above 0 */
  filch_cadence cadence;
} filch_periodic;

#define FILCH_PERIODIC_INIT \
  { sizeof(filch_periodic), NULL, NULL, NULL, 0, 0, FILCH_FIXED_RATE }

/** Runs a task again and again, until it ends the series or is cancelled. See `filch_schedule`. */
FILCH_API filch_status filch_schedule_periodic(filch_executor *executor,
                                               const filch_periodic *periodic,
                                               filch_future **future);

#endif
