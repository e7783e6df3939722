/* The way into a pool for a task from outside. */
#ifndef FILCH_RUNTIME_SOURCES_INJECTOR_H
#define FILCH_RUNTIME_SOURCES_INJECTOR_H

#include "runtime/pool/idle.h"

/*
 * Queues `job` unless `limit` are waiting: FILCH_REJECTED. FILCH_NO_THREAD means that the pool has
 * no worker, or is closed; starting one with the job tells which. It sets no message.
 */
static inline filch_status filch_inject(filch_pool *pool, struct filch_job job, size_t limit) {
  enum filch_push pushed = filch_queue_push(&pool->queue, job, limit);
  if (LIKELY(pushed == FILCH_PUSH_DONE)) {
    filch_supply(pool, FILCH_DEMAND_TASK);
    return FILCH_OK;
  }
  return pushed == FILCH_PUSH_FULL     ? FILCH_REJECTED
         : pushed == FILCH_PUSH_CLOSED ? FILCH_NO_THREAD
                                       : FILCH_NO_MEMORY;
}

#endif
