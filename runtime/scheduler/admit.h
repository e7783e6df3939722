/* Where a task from outside goes, in Java's order: a core thread, the queue, an extra thread. */
#ifndef FILCH_RUNTIME_SCHEDULER_ADMIT_H
#define FILCH_RUNTIME_SCHEDULER_ADMIT_H

#include "runtime/pool/threads.h"
#include "runtime/sources/injector.h"

/* Whether filch_inject alone will not do. */
static inline bool filch_may_bypass_queue(const filch_pool *pool) {
  return UNLIKELY(filch_threads_are_below_core(pool) || LOAD(&pool->threads.hands_off, RELAXED));
}

/*
 * `inject` is filch_inject, or does more around it. Returns FILCH_REJECTED if there is no room;
 * FILCH_SHUT_DOWN, FILCH_NO_MEMORY, FILCH_NO_THREAD or FILCH_INHERITED. It sets no message.
 */
filch_status filch_pool_admit(filch_pool *pool, struct filch_job job, size_t limit,
                              filch_status (*inject)(filch_pool *, struct filch_job, size_t));

#endif
