/* A worker's counts of the tasks that it runs for an executor. */
#ifndef FILCH_EXECUTOR_CORE_POOL_CLIENT_H
#define FILCH_EXECUTOR_CORE_POOL_CLIENT_H

#include "runtime/pool/worker.h"

/* The result is for filch_count_end, since a task may run another that it waits for. */
static inline bool filch_count_start(struct filch_worker *worker) {
  bool was_active = LOAD(&worker->is_active, RELAXED);
  STORE(&worker->is_active, true, RELAXED);
  return was_active;
}

static inline void filch_count_end(struct filch_worker *worker, bool was_active) {
  STORE(&worker->is_active, was_active, RELAXED);
  /* Whoever reads the count, in filch_executor_get_counters, also sees what the task did. */
  STORE(&worker->tasks_completed, LOAD(&worker->tasks_completed, RELAXED) + 1, RELEASE);
}

#endif
