/* A task that waits for a future sees to the queued tasks without which that cannot settle. */
#ifndef FILCH_EXECUTOR_GET_HELP_H
#define FILCH_EXECUTOR_GET_HELP_H

#include "executor/future/future.h"

/*
 * FILCH_OK once it has settled, or at once if there can be nothing to see to. Otherwise
 * FILCH_INTERRUPTED or FILCH_WOULD_DEADLOCK. Sets no message.
 */
filch_status filch_help_until_settled(filch_future *future);

#endif
