/*
 * The one decision that follows all new work: leave it to a searcher, wake a sleeper, start a
 * thread, or have the stall watch find out whether the busy workers are blocked.
 */
#ifndef FILCH_RUNTIME_POOL_SUPPLY_H
#define FILCH_RUNTIME_POOL_SUPPLY_H

#include "runtime/pool/pool.h"

/* Whether there is a sleeper to wake, or may be something else to do. */
static inline bool filch_supply_has_reserves(const filch_pool *pool, enum filch_demand demand) {
  return filch_bitmap_any_set(&pool->workers) ||
         (GLANCE(&pool->reserves, SEQ_CST) & (unsigned)demand);
}

/* The rest of filch_supply, for one who has seen no searcher. */
void filch_supply_slowly(filch_pool *pool, enum filch_demand demand);

/* Call after a sequentially consistent store that makes work visible. */
static inline void filch_supply(filch_pool *pool, enum filch_demand demand) {
  /* A searcher finds the work, or takes a last look before it sleeps, or supplies a successor. */
  if (!GLANCE(&pool->searching, SEQ_CST) && filch_supply_has_reserves(pool, demand)) {
    filch_supply_slowly(pool, demand);
  }
}

/* The other side: call after adding to the reserves, for work whose producer came too early. */
void filch_supply_recheck(filch_pool *pool, enum filch_demand demand);

void filch_supply_recheck_all(filch_pool *pool);

/* Whether an executor has threads left that its pieces could use, were its workers blocked. */
static inline bool filch_supply_is_below_max(const filch_pool *pool) {
  return LOAD(&pool->reserves, SEQ_CST) & FILCH_RESERVE_BELOW_MAX;
}

static inline bool filch_supply_has_free_worker(const filch_pool *pool) {
  return LOAD(&pool->searching, SEQ_CST) || filch_bitmap_any_set(&pool->workers);
}

#endif
