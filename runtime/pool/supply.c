/* Sequentially consistent against workers that go to sleep or retire; see README.md. */
#include "runtime/pool/supply.h"

#include <assert.h>

#include "runtime/pool/blocking.h"
#include "runtime/pool/stall_watch.h"
#include "runtime/pool/threads.h"

/* With more workers awake than there are CPUs, a spinner may be keeping one from its work. */
#define CROWDED_SPIN_TIME (FILCH_SPIN_TIME / 8)

bool filch_idle_wake_one(filch_pool *pool) {
  /* If another waker took the sleeper, a worker may have gone to sleep trusting our count. */
  while (filch_bitmap_any_set(&pool->workers)) {
    unsigned none = 0;
    if (!CAS(&pool->searching, &none, 1, SEQ_CST, SEQ_CST)) return true;
    /* Always the earliest, so that the later ones reach their keep-alive time. */
    struct filch_worker *sleeper = filch_bitmap_clear_first(&pool->workers);
    if (sleeper) filch_worker_wake(sleeper);
    if (sleeper || FETCH_SUB(&pool->searching, 1, SEQ_CST) > 1) return true;
  }
  return false;
}

void filch_idle_wake_all(filch_pool *pool) {
  struct filch_bitmap_walk walk = filch_bitmap_walk(&pool->workers, 0);
  for (struct filch_worker *sleeper; (sleeper = filch_bitmap_next(&walk));) {
    if (!filch_bitmap_clear(sleeper->bit)) continue;
    FETCH_ADD(&pool->searching, 1, SEQ_CST);
    filch_worker_wake(sleeper);
  }
}

int64_t filch_pool_spin_limit(const filch_pool *pool) {
  unsigned cpus = filch_cpus_seen();
  if (cpus == 1) return 0;
  return LOAD(&pool->awake, RELAXED) > cpus ? CROWDED_SPIN_TIME : FILCH_SPIN_TIME;
}

void filch_idle_count_out(filch_pool *pool) {
  unsigned awake = FETCH_SUB(&pool->awake, 1, SEQ_CST);
  assert(awake > 0);
  if (awake == 1 && LOAD(&pool->quiet_is_awaited, SEQ_CST)) filch_eventcount_notify(&pool->quiet);
}

/*
 * Threads start one at a time. Each begins by searching, and supplies the next if it leaves work
 * behind, so a burst of forks starts no more threads than it can keep busy.
 */
static void start_thread_if_wanted(filch_pool *pool, enum filch_demand demand) {
  enum filch_start_reason reason = FILCH_START_BELOW_CORE;
  if (demand == FILCH_DEMAND_PIECE && !pool->threads.spares_are_extra)
    reason = FILCH_START_FOR_PIECES;
  if (filch_threads_are_enough(pool, reason)) reason = FILCH_START_SPARE_FOR_WORK;
  if (filch_threads_are_enough(pool, reason) || LOAD(&pool->threads.starting, SEQ_CST)) return;
  if (pool->scheduler->has_work(pool, demand, FILCH_LOOK_FOR_THREAD))
    filch_threads_start_searcher(pool, reason);
}

void filch_supply_slowly(filch_pool *pool, enum filch_demand demand) {
  if (filch_idle_wake_one(pool)) return;
  filch_spares_retry(pool);
  start_thread_if_wanted(pool, demand);
  filch_stall_watch_activate(pool, demand);
}

void filch_supply_recheck(filch_pool *pool, enum filch_demand demand) {
  if (!filch_supply_has_free_worker(pool)) start_thread_if_wanted(pool, demand);
}

void filch_supply_recheck_all(filch_pool *pool) {
  filch_supply_recheck(pool, FILCH_DEMAND_TASK);
  filch_supply_recheck(pool, FILCH_DEMAND_PIECE);
}
