#include "runtime/pool/supply.h"

#include "runtime/pool/idle.h"
#include "runtime/pool/spares.h"
#include "runtime/pool/stall_watch.h"
#include "runtime/pool/threads.h"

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
  if (filch_supply_has_free_worker(pool)) return;
  start_thread_if_wanted(pool, demand);
}

void filch_supply_recheck_all(filch_pool *pool) {
  filch_supply_recheck(pool, FILCH_DEMAND_TASK);
  filch_supply_recheck(pool, FILCH_DEMAND_PIECE);
}
