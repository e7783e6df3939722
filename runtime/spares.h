/* Spare workers, which stand in for blocked ones. */
#ifndef FILCH_RUNTIME_SPARES_H
#define FILCH_RUNTIME_SPARES_H

#include <filch/pool.h>

#include "deque/atomics.h"

struct filch_worker;

/* These share a word, so that a producer that finds no sleeper has only one more thing to test. */
enum {
  FILCH_WATCH_OFF = 0, /* the watch's state changes under its lock */
  FILCH_WATCH_DORMANT = 1,
  FILCH_WATCH_ACTIVE = 2,
  FILCH_WATCH_STATE = 3,
  FILCH_WORKERS_OWED = 4, /* under the pool's lock; see `owed` in crew.h */
  FILCH_SPARE_OWED = 8,   /* one could not be started; whoever tops up writes it */
};

/* A spare is a count and not a kind of thread: any worker may be the one to retire. */
struct filch_spares {
  _Atomic unsigned hired; /* written under the pool's lock */
  _Atomic unsigned cap;
  _Atomic unsigned watch;
  filch_pool *next_watched; /* under the stall watch's lock */

  alignas(CACHE_LINE) _Atomic unsigned declared; /* workers inside a blocking region */
  _Atomic unsigned stalled;                      /* others that the watch has found blocked */
  _Atomic int64_t needed_at;                     /* when there was last none too many */
  _Atomic uint64_t cap_hits;
};

void filch_spares_configure(filch_pool *pool, unsigned cap, bool stall_watch);

/* How many there should be. */
unsigned filch_spares_wanted(const struct filch_spares *spares);

/* After more workers have blocked. */
void filch_spares_top_up(filch_pool *pool);

/* Tries again if a spare could not be started. True if it still cannot. */
bool filch_spares_retry(filch_pool *pool);

/* When one worker should retire for being a spare too many, or FILCH_FOREVER. */
int64_t filch_spares_retirement_time(const struct filch_spares *spares);

/* Closes the regions that a task has left open. */
void filch_spares_end_regions(struct filch_worker *worker);

#endif
