#include "runtime/pool/spares.h"

#include "runtime/pool/idle.h"
#include "runtime/pool/stall_watch.h"
#include "runtime/pool/supply.h"
#include "runtime/pool/threads.h"

void filch_spares_configure(filch_pool *pool, unsigned cap, bool stall_watch) {
  STORE(&pool->spares.cap, cap, SEQ_CST);
  filch_stall_watch_set(pool, stall_watch && cap > 0);
  filch_spares_top_up(pool);
  if (LOAD(&pool->spares.count, SEQ_CST)) filch_idle_wake_all(pool);
}

/*
 * The counts are sequentially consistent: a worker that blocks and one that retires see
 * each other.
 */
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

void filch_spares_keep(struct filch_spares *spares, int64_t duration) {
  int64_t until = filch_clock_now() + duration;
  if (until > LOAD(&spares->kept_until, RELAXED)) STORE(&spares->kept_until, until, RELAXED);
}

void filch_spares_note_failure(filch_pool *pool) {
  FETCH_OR(&pool->reserves, FILCH_RESERVE_SPARE_OWED, SEQ_CST); /* against producers */
}

void filch_spares_top_up(filch_pool *pool) {
  struct filch_spares *spares = &pool->spares;
  unsigned cap = LOAD(&spares->cap, RELAXED);
  if (cap == 0 || filch_spares_wanted(pool) < LOAD(&spares->count, SEQ_CST)) return;
  filch_spares_keep(spares, FILCH_SPARE_LINGER);
  if (blocked(spares) > cap) FETCH_ADD(&spares->cap_hits, 1, RELAXED);
  /* Asking under the pool's lock also settles a race with a spare that is retiring. */
  while (blocked(spares) && !filch_threads_start(pool, FILCH_START_SPARE, (struct filch_job){0})) {
  }
}

static bool is_owed(const filch_pool *pool) {
  return LOAD(&pool->reserves, SEQ_CST) & FILCH_RESERVE_SPARE_OWED; /* against a failure */
}

bool filch_spares_retry(filch_pool *pool) {
  if (!is_owed(pool)) return false;
  FETCH_AND(&pool->reserves, ~(unsigned)FILCH_RESERVE_SPARE_OWED, SEQ_CST); /* before the counts */
  filch_spares_top_up(pool);
  filch_supply_recheck_all(pool);
  return is_owed(pool);
}

/* A lender wakes nobody when it is back, so an idle worker does not stay for one. */
int64_t filch_spares_retirement_time(const filch_pool *pool, int64_t idle_since) {
  const struct filch_spares *spares = &pool->spares;
  unsigned count = LOAD(&spares->count, SEQ_CST);
  bool is_busy = idle_since == FILCH_FOREVER;
  if (count == 0 ||
      count <= (is_busy ? filch_spares_wanted_for_work(pool) : filch_spares_wanted(pool))) {
    return FILCH_FOREVER;
  }
  int64_t kept_until = LOAD(&spares->kept_until, RELAXED);
  if (is_busy || kept_until > idle_since + FILCH_LENT_LINGER) return kept_until;
  return idle_since + FILCH_LENT_LINGER;
}
