/* A task that waits for a future sees to the queued tasks without which that cannot settle. */
#ifndef FILCH_EXECUTOR_GET_HELP_H
#define FILCH_EXECUTOR_GET_HELP_H

#include "executor/future/future.h"

/* Whether an untimed wait for the future by the calling code could have anything to see to. */
bool filch_may_help(filch_future *future);

/*
 * Returns FILCH_OK once the future has settled, or FILCH_INTERRUPTED or FILCH_WOULD_DEADLOCK. Sets
 * no message.
 */
filch_status filch_help_until_settled(filch_future *future);

#endif
