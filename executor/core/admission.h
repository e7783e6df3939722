/* Whether and where an executor takes a task: Java's order, and then the rejection policy. */
#ifndef FILCH_EXECUTOR_CORE_ADMISSION_H
#define FILCH_EXECUTOR_CORE_ADMISSION_H

#include "executor/core/task.h"
#include "runtime/scheduler/admit.h"

/* Whether a submitter may try filch_inject first. If that fails, filch_admit decides. */
static inline bool filch_may_queue(const filch_executor *executor) {
  return filch_executor_is_running(executor) && !filch_may_bypass_queue(executor->pool);
}

/* With FILCH_OK, these have taken over a task's run token. None sets a message. */

/* May run user code, and wait, as the policy says. FILCH_TIMED_OUT if it waits until `deadline`. */
filch_status filch_admit_by(filch_executor *executor, struct filch_job job, int64_t deadline);

static inline filch_status filch_admit(filch_executor *executor, struct filch_job job) {
  return filch_admit_by(executor, job, FILCH_FOREVER);
}

/* The same for a task that no other thread has seen. */
filch_status filch_admit_new(struct filch_task *task);

/* Java's order alone, without the policy. */
filch_status filch_offer_job(filch_executor *executor, struct filch_job job);

/* For a task that was accepted earlier. Where the policy would apply, it exceeds the capacity. */
filch_status filch_admit_accepted(struct filch_task *task);

/*
 * Offers the job until it is taken or its task is revoked; both give FILCH_OK. Otherwise returns
 * why an offer failed, FILCH_TIMED_OUT, FILCH_INTERRUPTED or FILCH_WOULD_DEADLOCK.
 */
filch_status filch_await_room(filch_executor *executor, struct filch_job job, int64_t timeout_ns);

#endif
