/* Finds workers that block without saying so. It runs on the clock thread, while work waits. */
#ifndef FILCH_RUNTIME_STALL_WATCH_H
#define FILCH_RUNTIME_STALL_WATCH_H

#include "runtime/pool.h"

/* Once it is off, the clock thread no longer touches the pool. */
void filch_stall_watch_set(filch_pool *pool, bool on);

/* Against going dormant, which looks for work afterwards. */
static inline bool filch_stall_watch_is_dormant(const filch_pool *pool) {
  return LOAD(&pool->spares.watch, SEQ_CST) & FILCH_WATCH_DORMANT;
}

/* For whoever has made work visible and found no worker to take it. */
void filch_stall_watch_activate(filch_pool *pool);

#endif
