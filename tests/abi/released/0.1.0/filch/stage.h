/*
 * Continuations, and futures made of other futures.
 *
 * Each continuation call extends a chain in place: it takes over the handle in `*chain` and leaves
 * there a handle to the new stage. To go on using the source, retain it first. Any thread may call.
 * They return `FILCH_INVALID` or `FILCH_NO_MEMORY`, and then change nothing.
 *
 * A stage's function returns 0 or its own error, and only borrows its source's value. Stages on one
 * future start in the order added. No chain is too long for the stack.
 */
#ifndef FILCH_STAGE_H
#define FILCH_STAGE_H

#include <filch/executor.h>

/** Start from `FILCH_STAGE_OPTIONS_INIT`. NULL options mean these defaults. */
typedef struct filch_stage_options {
  size_t size; /**< of this struct, so that it can grow */
  filch_executor
      *executor; /**< where it runs; if that refuses it, the stage fails with the reason */
  /**
   * Run on the thread that settles the source, or on the caller if it has settled. Inside another
   * inline stage, that is once that one returns or waits. `executor` then only lends its hooks.
   */
  bool run_inline;
  void (*cleanup)(void *arg); /**< once, whether the function ran or was skipped */
  void (*destroy_result)(void *result);
} filch_stage_options;

#define FILCH_STAGE_OPTIONS_INIT \
  { sizeof(filch_stage_options), NULL, false, NULL, NULL }

/** Maps a value. A failure passes through. */
FILCH_API filch_status filch_future_then(filch_future **chain,
                                         int (*fn)(void *arg, void *value, void **result),
                                         void *arg, const filch_stage_options *options);

/**
 * Maps a value to another future, and settles as that does. `fn` hands over a handle in `*inner`;
 * if it succeeds without one, the stage fails with `FILCH_INVALID`. A failure passes through.
 */
FILCH_API filch_status filch_future_compose(filch_future **chain,
                                            int (*fn)(void *arg, void *value, filch_future **inner),
                                            void *arg, const filch_stage_options *options);

/** Maps two values once both futures have settled. The left failure wins. `right` is borrowed. */
FILCH_API filch_status filch_future_combine(filch_future **chain, filch_future *right,
                                            int (*fn)(void *arg, void *left, void *right,
                                                      void **result),
                                            void *arg, const filch_stage_options *options);

/** Maps a failure of any kind. A value passes through. */
FILCH_API filch_status filch_future_recover(filch_future **chain,
                                            int (*fn)(void *arg, filch_outcome failure,
                                                      void **result),
                                            void *arg, const filch_stage_options *options);

/** Maps every outcome. */
FILCH_API filch_status filch_future_handle(filch_future **chain,
                                           int (*fn)(void *arg, filch_outcome outcome,
                                                     void **result),
                                           void *arg, const filch_stage_options *options);

/** Sees every outcome and passes it on. An error from `fn` replaces a value, but not a failure. */
FILCH_API filch_status filch_future_observe(filch_future **chain,
                                            int (*fn)(void *arg, filch_outcome outcome), void *arg,
                                            const filch_stage_options *options);

/**
 * A future that settles once all of `futures` have: with NULL, or with the leftmost failure. The
 * caller keeps its handles. @return `FILCH_INVALID` or `FILCH_NO_MEMORY`.
 */
FILCH_API filch_status filch_future_all_of(filch_future *const *futures, size_t count,
                                           filch_future **all);

/**
 * A future that settles as the first of `futures` does, and then lets go of the others. The caller
 * keeps its handles. @return `FILCH_NO_MEMORY`, or `FILCH_INVALID`, also if `count` is 0.
 */
FILCH_API filch_status filch_future_any_of(filch_future *const *futures, size_t count,
                                           filch_future **any);

#endif
