/* The one splitter: it covers a range with pieces, and keeps all that is not running stealable. */
#ifndef FILCH_RUNTIME_ALGORITHMS_SPLIT_H
#define FILCH_RUNTIME_ALGORITHMS_SPLIT_H

#include <filch/loop.h>

#include "deque/atomics/atomics.h"

struct filch_loop {
  filch_range_fn *body;
  void *ctx;
  const filch_stop *stop; /* may be NULL */
  size_t min;             /* the shortest piece; at least 1 */
};

/*
 * `site` names the user's code, under which the cost of an iteration is remembered. `weight` says
 * how many of that code's iterations one index stands for.
 */
void filch_split(filch_pool *pool, const struct filch_loop *loop, size_t begin, size_t end,
                 uintptr_t site, float weight);

static inline bool filch_stop_is_set(const filch_stop *stop) {
  return stop && LOAD(&stop->requested_, ACQUIRE); /* from filch_stop_request */
}

/* With `stop_on_cancel`, the loop polls a stop of its own, since a flag can be lowered again. */
struct filch_loop_room {
  filch_loop_options options;
  filch_stop own_stop;
  const filch_stop *callers_stop;
};

/* `options` is in a room. Requests its `own_stop` if the caller has been stopped or cancelled. */
bool filch_loop_poll_cancel(const filch_loop_options *options);

static inline bool filch_loop_must_stop(const filch_loop_options *options) {
  return options->stop && (filch_stop_is_set(options->stop) ||
                           (options->stop_on_cancel && filch_loop_poll_cancel(options)));
}

/* Checks a caller's options, and points to whole ones, which may be in `room`. */
filch_status filch_loop_check_options(const filch_loop_options **options,
                                      struct filch_loop_room *room);

/* What a loop that has run returns. */
filch_status filch_loop_outcome(const filch_loop_options *options);

static inline size_t filch_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t filch_max(size_t a, size_t b) { return a > b ? a : b; }

/* `count` is not zero. */
static inline size_t filch_divide_up(size_t count, size_t by) { return (count - 1) / by + 1; }

static inline size_t filch_length(size_t begin, size_t end) {
  return begin < end ? end - begin : 0;
}

#endif
