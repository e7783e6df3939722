/*
 * Tombstones: entries in an executor's queue whose task was revoked, or run by a waiter. One is
 * counted when its task starts or is revoked, and taken back when its entry leaves. A metered entry
 * takes it back first, which keeps a bound exact. Any other leaves that to filch_task_start, where
 * the two as a rule cancel out.
 */
#ifndef FILCH_EXECUTOR_CORE_BACKLOG_H
#define FILCH_EXECUTOR_CORE_BACKLOG_H

#include "executor/core/task.h"

/* Takes the oldest job from outside the workers. False if there is none. */
static inline bool filch_backlog_take(filch_executor *executor, struct filch_job *job) {
  return filch_injector_pop(executor->pool, filch_metered_job, job);
}

/* Removes the spent entries if there are many. May run destructors. */
void filch_backlog_compact(filch_executor *executor);

/* Looking for tombstones reads a cache line that workers write, so it is done this rarely. */
#define FILCH_TENDING_GAP CAPACITY(64, 1)

extern _Thread_local unsigned filch_submissions __attribute__((tls_model("initial-exec")));

/* For submitters of futures, since spent entries would pile up while every worker is stuck. */
static inline void filch_backlog_tend(filch_executor *executor) {
  if (UNLIKELY(++filch_submissions % FILCH_TENDING_GAP == 0)) filch_backlog_compact(executor);
}

#endif
