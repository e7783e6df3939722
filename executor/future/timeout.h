/* A timeout on a future, in two steps, of which only the first can fail. */
#ifndef FILCH_EXECUTOR_FUTURE_TIMEOUT_H
#define FILCH_EXECUTOR_FUTURE_TIMEOUT_H

#include "executor/future/future.h"

struct filch_timeout;

/*
 * Counts from now. Until it is started, free() undoes this. Sets the caller's message on
 * failure.
 */
filch_status filch_timeout_make(int64_t timeout_ns, struct filch_timeout **timeout);

/* `outcome` is what `target` settles with if time runs out. Leaves listeners for
 * filch_listeners_run. */
void filch_timeout_start(struct filch_timeout *timeout, filch_future *target, filch_outcome outcome,
                         void (*destroy_value)(void *));

#endif
