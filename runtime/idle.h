/* How workers go from busy to searching to asleep, and who wakes them. */
#ifndef FILCH_RUNTIME_IDLE_H
#define FILCH_RUNTIME_IDLE_H

#include "runtime/pool.h"
#include "runtime/spin.h"
#include "runtime/stall_watch.h"

/* Whether there is a sleeper to wake, or else a worker to start or a stall watch. */
static inline bool filch_idle_has_reserves(const filch_pool *pool) {
  return filch_roster_any_flagged(&pool->workers) ||
         (GLANCE(&pool->spares.watch, SEQ_CST) &
          (FILCH_WATCH_DORMANT | FILCH_WORKERS_OWED | FILCH_SPARE_OWED));
}

void filch_idle_wake_one(filch_pool *pool);

/* Call after a sequentially consistent store that makes work visible. */
static inline void filch_idle_notify(filch_pool *pool) {
  /* A searcher finds the work, or takes a last look before it sleeps, or wakes a successor. */
  if (!GLANCE(&pool->searching, SEQ_CST) && filch_idle_has_reserves(pool))
    filch_idle_wake_one(pool);
}

/* Gives the job to a worker that has found nothing to do. False if there is none. */
bool filch_idle_hand_off(filch_pool *pool, struct filch_job job);

/* Has every sleeper look at the pool's limits and phase again. */
void filch_idle_wake_all(filch_pool *pool);

/* Has a worker give back the guest lanes' spare memory, once the pool has calmed down. */
void filch_idle_request_tidy(filch_pool *pool);

/* Waits until no task is queued or running. One thread at a time. */
void filch_idle_await_quiet(filch_pool *pool);

enum filch_spin_style filch_idle_spin_style(const filch_pool *pool);

/* The rest is for a worker's own thread. */

/* Returns whether it may spin, or enough others do. */
bool filch_idle_begin_search(filch_pool *pool);
/* Whether spinning would only put off its retirement, or hide it from a hand-off. */
bool filch_idle_is_wanted_asleep(const filch_pool *pool);

/* What a searcher is about to take, so that no successor is woken for it. */
enum filch_sighting { FILCH_SIGHTED_OTHER, FILCH_SIGHTED_TASK, FILCH_SIGHTED_OFFER };

/* If the worker then gets nothing, it must begin a search again. */
void filch_idle_end_search(filch_pool *pool, enum filch_sighting sighting);

enum filch_waking { FILCH_WAKING_WOKEN, FILCH_WAKING_SAW_WORK, FILCH_WAKING_RETIRED };

/* Takes a searcher to sleep and back to searching, unless it retires. */
enum filch_waking filch_idle_sleep(struct filch_worker *worker, int64_t idle_since);

/* Stops counting the thread as awake. */
void filch_idle_count_out(filch_pool *pool);

#endif
