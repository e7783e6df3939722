/*
 * The one decision that follows all new work: leave it to a searcher, wake a sleeper, start a
 * thread, or have the stall watch find out whether the busy workers are blocked.
 */
#ifndef FILCH_RUNTIME_POOL_SUPPLY_H
#define FILCH_RUNTIME_POOL_SUPPLY_H

#include "runtime/pool/pool.h"
#include "runtime/sync/spin.h"

/* Whether there is a sleeper to wake, or `reserves` that could serve the demand. */
static inline bool filch_supply_has_reserves(const filch_pool *pool, enum filch_demand demand) {
  return filch_bitmap_any_set(&pool->workers) ||
         (GLANCE(&pool->reserves, SEQ_CST) & (unsigned)demand);
}

/* The rest of filch_supply, once it has seen no searcher. */
void filch_supply_slowly(filch_pool *pool, enum filch_demand demand);

/* Call after a sequentially consistent store that makes work visible. */
static inline void filch_supply(filch_pool *pool, enum filch_demand demand) {
  /* A searcher finds the work, or takes a last look before it sleeps, or supplies a successor. */
  if (!GLANCE(&pool->searching, SEQ_CST) && filch_supply_has_reserves(pool, demand)) {
    filch_supply_slowly(pool, demand);
  }
}

/* Call after adding to the reserves: a producer that came earlier has started no thread. */
void filch_supply_recheck(filch_pool *pool, enum filch_demand demand);
void filch_supply_recheck_all(filch_pool *pool);

static inline bool filch_supply_has_free_worker(const filch_pool *pool) {
  return LOAD(&pool->searching, SEQ_CST) || filch_bitmap_any_set(&pool->workers);
}

/* Sends a sleeper to search. False if there is neither a sleeper nor a searcher. */
bool filch_idle_wake_one(filch_pool *pool);

/* Has every sleeper look at the pool's limits and phase again. */
void filch_idle_wake_all(filch_pool *pool);

/* The longest that a thread should spin for the pool's other threads. */
int64_t filch_pool_spin_limit(const filch_pool *pool);

/* Stops counting the calling worker as awake. */
void filch_idle_count_out(filch_pool *pool);

#endif
