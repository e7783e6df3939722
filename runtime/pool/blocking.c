/*
 * The counts of blocked threads and of spares are sequentially consistent. A thread that blocks
 * raises its count and then looks for spares and waiting work. Its partners, a producer and a spare
 * that retires, write first and then read that count. So one side always sees the other.
 */
#include "runtime/pool/blocking.h"

#include <assert.h>
#include <filch/blocking.h>

#include "runtime/pool/stall_watch.h"
#include "runtime/pool/supply.h"
#include "runtime/pool/threads.h"
#include "runtime/rcu/rcu.h"

/* Long enough that a stream of short blocks does not start a thread for each. */
#define SPARE_LINGER (500 * MILLISECONDS)

void filch_spares_configure(filch_pool *pool, unsigned cap, bool stall_watch) {
  STORE(&pool->spares.cap, cap, SEQ_CST);
  filch_stall_watch_set(pool, stall_watch && cap > 0);
  filch_spares_top_up(pool);
  if (LOAD(&pool->spares.count, SEQ_CST)) filch_idle_wake_all(pool);
}

static unsigned blocked(const struct filch_spares *spares) {
  unsigned stalled = LOAD(&spares->has_watch, RELAXED) ? LOAD(&spares->stalled, SEQ_CST) : 0;
  return LOAD(&spares->declared, SEQ_CST) + stalled;
}

static unsigned capped(const struct filch_spares *spares, unsigned count) {
  unsigned cap = LOAD(&spares->cap, SEQ_CST);
  return count < cap ? count : cap;
}

unsigned filch_spares_wanted(const filch_pool *pool) {
  return capped(&pool->spares, blocked(&pool->spares));
}

unsigned filch_spares_wanted_for_work(const filch_pool *pool) {
  const struct filch_spares *spares = &pool->spares;
  unsigned joiners = LOAD(&spares->joiners, SEQ_CST), core = LOAD(&pool->threads.core, RELAXED);
  unsigned for_joiners = joiners >= core ? joiners + (core > 0) - core : 0;
  unsigned for_hosts = LOAD(&spares->host_sleepers, SEQ_CST) > 0;
  return capped(spares, blocked(spares) + (for_joiners > for_hosts ? for_joiners : for_hosts));
}

static void keep_spares(struct filch_spares *spares, int64_t duration) {
  int64_t until = filch_clock_now() + duration;
  if (until > LOAD(&spares->kept_until, RELAXED)) STORE(&spares->kept_until, until, RELAXED);
}

void filch_spares_top_up(filch_pool *pool) {
  struct filch_spares *spares = &pool->spares;
  unsigned cap = LOAD(&spares->cap, RELAXED);
  if (cap == 0 || filch_spares_wanted(pool) < LOAD(&spares->count, SEQ_CST)) return;
  keep_spares(spares, SPARE_LINGER);
  if (blocked(spares) > cap) FETCH_ADD(&spares->cap_hits, 1, RELAXED);
  /* Asking under the pool's lock also settles a race with a spare that is retiring. */
  while (blocked(spares) && !filch_threads_start(pool, FILCH_START_SPARE, (struct filch_job){0})) {
  }
}

bool filch_spares_retry(filch_pool *pool) {
  if (!(LOAD(&pool->reserves, SEQ_CST) & FILCH_RESERVE_SPARE_OWED)) return false;
  FETCH_AND(&pool->reserves, ~(unsigned)FILCH_RESERVE_SPARE_OWED, SEQ_CST); /* before the counts */
  filch_spares_top_up(pool);
  filch_supply_recheck_all(pool);
  return LOAD(&pool->reserves, SEQ_CST) & FILCH_RESERVE_SPARE_OWED;
}

/* An idle spare does not stay for a lender, since nothing would wake it when that resumes. */
int64_t filch_spares_retirement_time(const filch_pool *pool, int64_t idle_since) {
  const struct filch_spares *spares = &pool->spares;
  unsigned count = LOAD(&spares->count, SEQ_CST);
  bool is_busy = idle_since == FILCH_FOREVER;
  if (count == 0) return FILCH_FOREVER;
  unsigned wanted = is_busy ? filch_spares_wanted_for_work(pool) : filch_spares_wanted(pool);
  if (count <= wanted) return FILCH_FOREVER;
  int64_t kept_until = LOAD(&spares->kept_until, RELAXED);
  if (is_busy || kept_until > idle_since + FILCH_LENT_LINGER) return kept_until;
  return idle_since + FILCH_LENT_LINGER;
}

void filch_blocking_begin(void) {
  struct filch_worker *worker = filch_current_worker;
  if (!worker) return;
  unsigned depth = LOAD(&worker->blocking_depth, RELAXED);
  STORE(&worker->blocking_depth, depth + 1, RELAXED);
  if (depth > 0) return;
  filch_pool *pool = worker->slot.pool;
  FETCH_ADD(&pool->spares.declared, 1, SEQ_CST);
  filch_spares_top_up(pool);
  /* The top-up may have counted a spare that a lender still needs for waiting work. */
  filch_supply_recheck_all(pool);
}

void filch_blocking_end_all(struct filch_worker *worker) {
  struct filch_spares *spares = &worker->slot.pool->spares;
  STORE(&worker->blocking_depth, 0, RELAXED);
  unsigned declared = FETCH_SUB(&spares->declared, 1, SEQ_CST);
  assert(declared > 0);
  if (declared >= LOAD(&spares->count, RELAXED)) keep_spares(spares, SPARE_LINGER);
}

void filch_blocking_end(void) {
  struct filch_worker *worker = filch_current_worker;
  unsigned depth = worker ? LOAD(&worker->blocking_depth, RELAXED) : 0;
  if (depth == 1) filch_blocking_end_all(worker);
  if (depth > 1) STORE(&worker->blocking_depth, depth - 1, RELAXED);
}

void filch_lending_begin(filch_pool *pool, _Atomic unsigned *count) {
  FETCH_ADD(count, 1, SEQ_CST);
  FETCH_ADD(&pool->reserves, FILCH_RESERVE_LENDER, SEQ_CST);
  filch_supply_recheck_all(pool);
}

void filch_lending_end(filch_pool *pool, _Atomic unsigned *count) {
  if (LOAD(&pool->spares.count, RELAXED)) keep_spares(&pool->spares, FILCH_LENT_LINGER);
  FETCH_SUB(&pool->reserves, FILCH_RESERVE_LENDER, SEQ_CST);
  FETCH_SUB(count, 1, SEQ_CST);
}

uint32_t filch_worker_join_ticket(const struct filch_worker *worker) {
  filch_rcu_enter();
  const struct filch_eventcount *eventcount = LOAD(&worker->join_eventcount, SEQ_CST);
  uint32_t ticket = LOAD(&worker->join_ticket, RELAXED);
  /* Against filch_eventcount_notify. */
  bool is_asleep = eventcount && LOAD(&eventcount->word, SEQ_CST) == ticket;
  filch_rcu_leave();
  return is_asleep ? ticket : 0;
}

bool filch_pool_would_starve(const filch_pool *pool) {
  return LOAD(&pool->spares.untimed_sleepers, SEQ_CST) + 1 >= LOAD(&pool->threads.size, SEQ_CST) &&
         filch_threads_are_enough(pool, FILCH_START_BELOW_CORE) &&
         !LOAD(&pool->spares.cap, RELAXED);
}
