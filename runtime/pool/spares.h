/* Spare workers, which stand in for blocked ones. */
#ifndef FILCH_RUNTIME_POOL_SPARES_H
#define FILCH_RUNTIME_POOL_SPARES_H

#include <filch/pool.h>

#include "deque/atomics/atomics.h"
#include "runtime/os/clock.h"

/* Long enough that a stream of short blocks does not start a thread for each. */
#define FILCH_SPARE_LINGER (500 * MILLISECONDS)
/* A lender that is back competes with its spare for a CPU, so that one goes sooner. */
#define FILCH_LENT_LINGER (10 * MILLISECONDS)

/* A spare is a count and not a kind of thread: any worker may be the one to retire. */
struct filch_spares {
  _Atomic unsigned hired; /* written under the pool's lock */
  _Atomic unsigned cap;
  _Atomic bool has_watch; /* these two are written under the stall watch's lock */
  filch_pool *next_watched;

  /* Each of these gets a spare at once. */
  alignas(CACHE_LINE) _Atomic unsigned declared; /* workers inside a blocking region */
  _Atomic unsigned stalled;                      /* others that the watch has found blocked */

  /* Lenders, who get one only when work is waiting. */
  _Atomic unsigned joiners;       /* workers asleep in a join: one spare if no worker is running */
  _Atomic unsigned host_sleepers; /* of the common pool: one spare for all of them */

  _Atomic unsigned untimed_sleepers; /* see filch_pool_is_starved */
  _Atomic int64_t kept_until;        /* no spare retires before this */
  _Atomic uint64_t cap_hits;
};

void filch_spares_configure(filch_pool *pool, unsigned cap, bool stall_watch);

/* How many there should be, and how many while work is waiting. */
unsigned filch_spares_wanted(const filch_pool *pool);
unsigned filch_spares_wanted_for_work(const filch_pool *pool);

/* After more workers have blocked. */
void filch_spares_top_up(filch_pool *pool);

/* A spare could not be started, and whoever next has work or is about to sleep tries again. */
void filch_spares_note_failure(filch_pool *pool);

/* Tries again if a spare could not be started. True if it still cannot. */
bool filch_spares_retry(filch_pool *pool);

void filch_spares_keep(struct filch_spares *spares, int64_t duration);

/* When a worker should retire for being a spare too many, or FILCH_FOREVER. See crew.h for
 * `idle_since`. */
int64_t filch_spares_retirement_time(const filch_pool *pool, int64_t idle_since);

#endif
