/* Waking a pool's idle workers. scheduler/sleep.c has their side. */
#ifndef FILCH_RUNTIME_POOL_IDLE_H
#define FILCH_RUNTIME_POOL_IDLE_H

#include "runtime/pool/pool.h"
#include "runtime/sync/spin.h"

/* Sends a sleeper to search. False if there is neither a sleeper nor a searcher. */
bool filch_idle_wake_one(filch_pool *pool);

/* Has every sleeper look at the pool's limits and phase again. */
void filch_idle_wake_all(filch_pool *pool);

enum filch_spin_style filch_idle_spin_style(const filch_pool *pool);

/* Stops counting the calling worker as awake. */
void filch_idle_count_out(filch_pool *pool);

#endif
