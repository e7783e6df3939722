/* Taking entries out of an executor's queue, where some are spent: cancelled, or run by a waiter.
 */
#ifndef FILCH_EXECUTOR_CORE_BACKLOG_H
#define FILCH_EXECUTOR_CORE_BACKLOG_H

#include "executor/core/task.h"

/*
 * In place of filch_queue_claim. A task is discounted when it starts or is revoked, and that must
 * be paid back as its entry leaves. Paying first keeps a bound exact, so a metered entry does. Any
 * other leaves it to filch_task_start, where the two as a rule cancel out.
 */
static inline bool filch_backlog_claim(filch_executor *executor,
                                       const struct filch_queue_peek *peek) {
  return filch_injector_claim(executor->pool, peek, peek->job.fn == filch_metered_job);
}

/* Takes the oldest job from outside the workers. False if there is none. */
static inline bool filch_backlog_take(filch_executor *executor, struct filch_job *job) {
  return filch_injector_pop(executor->pool, filch_metered_job, job);
}

/* Removes the spent entries if there are many. May run destructors. */
void filch_backlog_compact(filch_executor *executor);

/* Looking reads a cache line of the workers', so it is done once in this many times. */
#define FILCH_TENDING_GAP CAPACITY(64, 1)

extern _Thread_local unsigned filch_submissions __attribute__((tls_model("initial-exec")));

/* For submitters of futures, since spent entries would pile up while every worker is stuck. */
static inline void filch_backlog_tend(filch_executor *executor) {
  if (UNLIKELY(++filch_submissions % FILCH_TENDING_GAP == 0)) filch_backlog_compact(executor);
}

#endif
