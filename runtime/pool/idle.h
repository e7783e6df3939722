/* How workers go from busy to searching to asleep, and who wakes them. */
#ifndef FILCH_RUNTIME_POOL_IDLE_H
#define FILCH_RUNTIME_POOL_IDLE_H

#include "runtime/pool/stall_watch.h"
#include "runtime/pool/supply.h"
#include "runtime/sync/spin.h"

/* Sends a sleeper to search. False if there is neither a sleeper nor a searcher. */
bool filch_idle_wake_one(filch_pool *pool);

/* Gives the job to a worker that has found nothing to do. False if there is none. */
bool filch_idle_hand_off(filch_pool *pool, struct filch_job job);

/* Has every sleeper look at the pool's limits and phase again. */
void filch_idle_wake_all(filch_pool *pool);

/* Has a worker give back the spare memory of guest lanes and groups, once the pool has calmed down.
 */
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
enum filch_sighting {
  FILCH_SIGHTED_OTHER,
  FILCH_SIGHTED_TASK,
  FILCH_SIGHTED_OFFER,
  FILCH_SIGHTED_PIECE
};

/* If the worker then gets nothing, it must begin a search again. */
void filch_idle_end_search(filch_pool *pool, enum filch_sighting sighting);

enum filch_waking { FILCH_WAKING_WOKEN, FILCH_WAKING_SAW_WORK, FILCH_WAKING_RETIRED };

/* Takes a searcher to sleep and back to searching, unless it retires. */
enum filch_waking filch_idle_sleep(struct filch_worker *worker, int64_t idle_since);

/* Gives back at once what a worker would later. */
void filch_idle_tidy_now(filch_pool *pool);

/* Stops counting the thread as awake. */
void filch_idle_count_out(filch_pool *pool);

#endif
