/* Telling waiters that look past the future they sleep at when the graph of futures has changed. */
#ifndef FILCH_EXECUTOR_FUTURE_CHANGES_H
#define FILCH_EXECUTOR_FUTURE_CHANGES_H

#include "executor/future/future.h"

/* Its counts are sequentially consistent, against subscribing to the list. */
extern struct filch_graph_changes {
  struct filch_waitlist waiters;
  _Atomic uint64_t revocations; /* of futures that are FUTURE_TRACED */
  _Atomic uint64_t to_searched; /* of those that are FUTURE_SEARCHED */
} filch_graph_changes __attribute__((visibility("hidden")));

/* A future that is FUTURE_AWAITED has been queued, turned to another source or lost an input. */
void filch_future_note_change(const filch_future *future, uint64_t state);

/* A future that is FUTURE_TRACED has been revoked, and may lie anywhere on a waiter's path. */
void filch_future_note_revocation(void);

#endif
