/*
 * Producers wake nobody while there is a searcher, so a searcher only looks. It gives up the role
 * before it takes anything, so a thread that is suspended in a take keeps no other asleep.
 */
#include "runtime/scheduler/search.h"
#include "runtime/pool/idle.h"
#include "runtime/pool/supply.h"
#include "runtime/sources/sources.h"

bool filch_search_begin(filch_pool *pool) {
  return FETCH_ADD(&pool->searching, 1, SEQ_CST) * 2 < filch_cpus_seen();
}

/* Producers woke nobody while it searched, so if they may have left more, it passes the role on. */
static void end_search(filch_pool *pool, const struct filch_source *spotted) {
  if (FETCH_SUB(&pool->searching, 1, SEQ_CST) > 1 ||
      !filch_supply_has_reserves(pool, FILCH_DEMAND_PIECE))
    return;
  if (filch_sources_may_have_more(pool, FILCH_DEMAND_TASK, spotted))
    filch_supply(pool, FILCH_DEMAND_TASK);
  if (filch_sources_may_have_more(pool, FILCH_DEMAND_PIECE, spotted))
    filch_supply(pool, FILCH_DEMAND_PIECE);
}

static inline __attribute__((always_inline)) bool try_source(const struct filch_source *source,
                                                             struct filch_search *search,
                                                             struct filch_work *work) {
  if (!source->spot(search)) return false;
  end_search(search->pool, source);
  if (source->take(search, work)) return true;
  filch_search_begin(search->pool);
  return false;
}

/* While the pool is being made or destroyed, only a worker that is awake can make work. */
static bool only_delays_quiet(const filch_pool *pool) {
  return LOAD(&pool->quiet_is_awaited, RELAXED) &&
         LOAD(&pool->awake, RELAXED) <= LOAD(&pool->searching, RELAXED);
}

/* Whether spinning would only put off its retirement, or hide it from a hand-off. */
static bool is_wanted_asleep(const filch_pool *pool) {
  if (only_delays_quiet(pool)) return true;
  bool is_closed = LOAD(&pool->threads.phase, RELAXED) != FILCH_PHASE_OPEN;
  return (is_closed || LOAD(&pool->threads.hands_off, RELAXED)) &&
         !filch_bitmap_any_set(&pool->arena.slots);
}

bool filch_search(struct filch_worker *worker, bool may_spin, bool saw_work,
                  struct filch_work *work) {
  filch_pool *pool = worker->slot.pool;
  struct filch_search search = {.worker = worker,
                                .pool = pool,
                                .spin = filch_spin_begin(filch_idle_spin_style(pool)),
                                .saw_work = saw_work};
  if (is_wanted_asleep(pool)) may_spin = false;
  /* Loops tend to follow each other, and a look at their caller's slot would delay the next. */
  if (worker->took_offer) filch_spin_put_off_probe(&search.spin, MICROSECONDS);
  worker->took_offer = false;
  do {
    search.may_probe = filch_spin_may_probe(&search.spin);
#define TRY(source) \
  if (try_source(&(source), &search, work)) return true;
    FILCH_SOURCES(TRY)
  } while (may_spin && filch_spin_again(&search.spin));
  return false;
}
