/* All accesses to `searching`, `awake` and the flags are sequentially consistent; see README.md. */
#include "runtime/pool/idle.h"

/*
 * The caller has counted the sleeper as searching. The earliest goes first, so the rest
 * time out.
 */
static bool wake_earliest(filch_pool *pool) {
  struct filch_worker *sleeper = filch_bitmap_clear_first(&pool->workers);
  if (sleeper) filch_unpark(&sleeper->parker);
  return sleeper != NULL;
}

bool filch_idle_wake_one(filch_pool *pool) {
  /* After a wake that fails, a worker may have gone to sleep trusting the count. */
  while (filch_bitmap_any_set(&pool->workers)) {
    unsigned none = 0;
    if (!CAS(&pool->searching, &none, 1, SEQ_CST, SEQ_CST) || wake_earliest(pool)) return true;
    if (FETCH_SUB(&pool->searching, 1, SEQ_CST) > 1) return true;
  }
  return false;
}

void filch_idle_wake_all(filch_pool *pool) {
  struct filch_bitmap_walk walk = filch_bitmap_walk(&pool->workers, 0);
  for (struct filch_worker *sleeper; (sleeper = filch_bitmap_next(&walk));) {
    if (!filch_bitmap_clear(sleeper->bit)) continue;
    FETCH_ADD(&pool->searching, 1, SEQ_CST);
    filch_unpark(&sleeper->parker);
  }
}

enum filch_spin_style filch_idle_spin_style(const filch_pool *pool) {
  unsigned cpus = filch_cpus_seen();
  if (cpus == 1) return FILCH_SPIN_NEVER;
  /* One CPU is left for whoever feeds the pool. */
  return LOAD(&pool->awake, RELAXED) >= cpus ? FILCH_SPIN_YIELDING : FILCH_SPIN_PAUSING;
}

void filch_idle_count_out(filch_pool *pool) {
  if (FETCH_SUB(&pool->awake, 1, SEQ_CST) == 1 && LOAD(&pool->quiet_is_awaited, SEQ_CST)) {
    filch_eventcount_notify(&pool->quiet);
  }
}
