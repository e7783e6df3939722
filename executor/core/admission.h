/* Whether and where an executor takes a task: Java's order, and then the rejection policy. */
#ifndef FILCH_EXECUTOR_CORE_ADMISSION_H
#define FILCH_EXECUTOR_CORE_ADMISSION_H

#include "executor/core/task.h"
#include "runtime/scheduler/admit.h"

static inline bool filch_may_queue(const filch_executor *executor) {
  return filch_executor_is_running(executor) && !filch_may_bypass_queue(executor->pool);
}

/* The usual way in for a plain task. If it fails, nothing has happened, and filch_admit decides. */
static inline bool filch_admit_to_queue(filch_executor *executor, struct filch_job job) {
  return filch_may_queue(executor) &&
         !filch_inject(executor->pool, job, LOAD(&executor->capacity, RELAXED));
}

/* The same for the first few plain tasks of a batch. Returns how many it took, which may be 0. */
static inline size_t filch_admit_run(filch_executor *executor, void (*fn)(void *),
                                     void *const *args, size_t count) {
  if (executor->hooks.capture || !filch_may_queue(executor)) return 0;
  return filch_inject_run(executor->pool, fn, args, count, LOAD(&executor->capacity, RELAXED));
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

#endif
