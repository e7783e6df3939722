#include "runtime/spares.h"

#include <filch/blocking.h>

#include "runtime/idle.h"
#include "runtime/stall_watch.h"
#include "runtime/status.h"

/* Long enough that a stream of short blocks does not start a thread for each. */
#define LINGER (500 * MILLISECONDS)

void filch_spares_configure(filch_pool *pool, unsigned cap, bool stall_watch) {
  STORE(&pool->spares.cap, cap, SEQ_CST);
  filch_stall_watch_set(pool, stall_watch && cap > 0);
  filch_spares_top_up(pool);
  if (LOAD(&pool->spares.hired, SEQ_CST)) filch_idle_wake_all(pool);
}

filch_status filch_pool_set_spares(filch_pool *pool, unsigned max_spares, bool stall_watch) {
  pool = filch_pool_or_default(pool);
  if (filch_pool_check_own(pool)) return FILCH_INHERITED;
  if (max_spares > FILCH_MAX_WORKERS) {
    return filch_fail_because(FILCH_INVALID, "max_spares is %u, above the limit of %u", max_spares,
                              FILCH_MAX_WORKERS);
  }
  if (filch_pool_front(pool) && !filch_pool_is_common(pool)) {
    return filch_fail_because(FILCH_INVALID, "an executor's spares are set in its config");
  }
  filch_spares_configure(pool, max_spares, stall_watch);
  return FILCH_OK;
}

/*
 * The counts are sequentially consistent: a worker that blocks and one that retires see
 * each other.
 */
static unsigned blocked(const struct filch_spares *spares) {
  return LOAD(&spares->declared, SEQ_CST) + LOAD(&spares->stalled, SEQ_CST);
}

unsigned filch_spares_wanted(const struct filch_spares *spares) {
  unsigned count = blocked(spares), cap = LOAD(&spares->cap, SEQ_CST);
  return count < cap ? count : cap;
}

void filch_spares_top_up(filch_pool *pool) {
  struct filch_spares *spares = &pool->spares;
  unsigned cap = LOAD(&spares->cap, RELAXED);
  if (cap == 0 || filch_spares_wanted(spares) < LOAD(&spares->hired, SEQ_CST)) return;
  STORE(&spares->needed_at, filch_clock_now(), RELAXED);
  if (blocked(spares) > cap) FETCH_ADD(&spares->cap_hits, 1, RELAXED);
  /* Asking under the pool's lock also settles a race with a spare that is retiring. */
  filch_status status = FILCH_OK;
  while (!status && blocked(spares)) {
    status = filch_crew_hire(pool, FILCH_HIRE_SPARE, (struct filch_job){0});
  }
  if (status == FILCH_NO_THREAD || status == FILCH_NO_MEMORY) {
    FETCH_OR(&spares->watch, FILCH_SPARE_OWED, SEQ_CST); /* against filch_idle_has_reserves */
  }
}

static bool is_owed(const struct filch_spares *spares) {
  return LOAD(&spares->watch, SEQ_CST) & FILCH_SPARE_OWED; /* against filch_spares_top_up */
}

bool filch_spares_retry(filch_pool *pool) {
  if (!is_owed(&pool->spares)) return false;
  FETCH_AND(&pool->spares.watch, ~(unsigned)FILCH_SPARE_OWED, SEQ_CST); /* before the counts */
  filch_spares_top_up(pool);
  return is_owed(&pool->spares);
}

int64_t filch_spares_retirement_time(const struct filch_spares *spares) {
  unsigned hired = LOAD(&spares->hired, SEQ_CST);
  if (hired == 0 || hired <= filch_spares_wanted(spares)) return FILCH_FOREVER;
  return LOAD(&spares->needed_at, RELAXED) + LINGER;
}

void filch_blocking_begin(void) {
  struct filch_worker *worker = filch_current_worker();
  if (!worker) return;
  unsigned depth = LOAD(&worker->blocking_depth, RELAXED);
  STORE(&worker->blocking_depth, depth + 1, RELAXED);
  if (depth > 0) return;
  FETCH_ADD(&worker->lane.pool->spares.declared, 1, SEQ_CST);
  filch_spares_top_up(worker->lane.pool);
}

void filch_spares_end_regions(struct filch_worker *worker) {
  struct filch_spares *spares = &worker->lane.pool->spares;
  STORE(&worker->blocking_depth, 0, RELAXED);
  if (FETCH_SUB(&spares->declared, 1, SEQ_CST) >= LOAD(&spares->hired, RELAXED)) {
    STORE(&spares->needed_at, filch_clock_now(), RELAXED);
  }
}

void filch_blocking_end(void) {
  struct filch_worker *worker = filch_current_worker();
  unsigned depth = worker ? LOAD(&worker->blocking_depth, RELAXED) : 0;
  if (depth == 1) filch_spares_end_regions(worker);
  if (depth > 1) STORE(&worker->blocking_depth, depth - 1, RELAXED);
}
