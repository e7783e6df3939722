/* Settling a future from outside: by a cancel, a timeout, a rejection policy or a shutdown. */
#ifndef FILCH_EXECUTOR_FUTURE_CANCEL_H
#define FILCH_EXECUTOR_FUTURE_CANCEL_H

#include "executor/future/future.h"

/*
 * Claims the future and sets `flags`. A body that has not started never will, and its place in the
 * queue is free at once. Runs no user code. False, with nothing changed, if it was claimed already.
 */
bool filch_future_revoke(filch_future *future, uint64_t flags);

/* The same, and settles it as cancelled. Also false if its body has started. */
bool filch_future_cancel_unstarted(filch_future *future);

/* For whoever revoked it, once it is settled: cleans up a dropped body and withdraws the future. */
void filch_future_wind_up(filch_future *future);

/* All of it: revokes, settles with `status` and winds up. */
bool filch_future_abort(filch_future *future, filch_status status, uint64_t flags);

#endif
