/* A timeout on a future, in two steps, of which only the first can fail. */
#ifndef FILCH_EXECUTOR_FUTURE_TIMEOUT_H
#define FILCH_EXECUTOR_FUTURE_TIMEOUT_H

#include "executor/future/future.h"

struct filch_timeout;

/* Counts from this call. Until it is started, free() undoes it. Sets the message on failure. */
filch_status filch_timeout_make(int64_t timeout_ns, struct filch_timeout **timeout);

/* `target` settles with `outcome` if time runs out. Call filch_listeners_run afterwards. */
void filch_timeout_start(struct filch_timeout *timeout, filch_future *target, filch_outcome outcome,
                         void (*destroy_value)(void *));

#endif
