/* Waiting for room in a full executor, and telling when none could ever come. */
#ifndef FILCH_EXECUTOR_CORE_ROOM_H
#define FILCH_EXECUTOR_CORE_ROOM_H

#include "executor/core/task.h"

/*
 * Offers the job until it is taken or its task is revoked; both give FILCH_OK. Otherwise returns
 * why an offer failed, FILCH_TIMED_OUT, FILCH_INTERRUPTED or FILCH_WOULD_DEADLOCK.
 */
filch_status filch_await_room(filch_executor *executor, struct filch_job job, int64_t timeout_ns);

#endif
