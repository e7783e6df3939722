/* A pool: its queue, its lanes, its workers, and the counts by which they coordinate. */
#ifndef FILCH_RUNTIME_POOL_H
#define FILCH_RUNTIME_POOL_H

#include "runtime/crew.h"
#include "runtime/front.h"
#include "runtime/gate.h"
#include "runtime/process.h"
#include "runtime/registry.h"
#include "runtime/spares.h"

struct filch_pool {
  struct filch_queue queue;          /* tasks from outside */
  struct filch_roster lanes;         /* flagged: may hold work */
  struct filch_roster workers;       /* flagged: asleep, and not yet claimed by a waker */
  struct filch_roster groups;        /* flagged: may have unstarted tasks */
  struct filch_roster vacant_groups; /* the same records, flagged while they are free */

  /* Workers that look for work, and those that a waker has sent to. */
  alignas(2 * CACHE_LINE) _Atomic unsigned searching;
  _Atomic(filch_frame *) offer; /* its taker writes both, so they share a line */

  /* Each changes once per sleep. */
  alignas(2 * CACHE_LINE) _Atomic unsigned awake;
  _Atomic unsigned sleeping_joiners;
  _Atomic bool is_being_pruned; /* some thread is dismissing empty lanes */

  /* Seldom written. */
  alignas(2 * CACHE_LINE) uint64_t serial; /* unlike its address, never reused */
  unsigned cpus;
  uint32_t generation;                 /* of the process that made it */
  _Atomic(struct filch_front *) front; /* NULL unless an executor feeds the pool */
  _Atomic bool hands_off;              /* workers should be quick to offer themselves for that */
  struct filch_gate room;              /* opened when a task that did not fit may do so now */
  _Atomic(struct filch_lane *) guests;
  _Atomic bool guests_are_untidy;
  _Atomic bool quiet_is_awaited;
  struct filch_parker quiet;
  struct filch_crew crew;
  struct filch_spares spares;
  pthread_mutex_t lock; /* for adding lanes and for the crew; never held around user code */
  struct filch_listing listing;
  struct filch_sampler sampler;
};

/* Makes zeroed memory a pool with no workers and no limits yet. Allocates nothing. */
void filch_pool_init(filch_pool *pool, const char *name, size_t stack_size);

/* Once the pool has ended, frees all but the struct itself. */
void filch_pool_finish(filch_pool *pool);

/* In a child, for a pool of its parent: sends every later call down a path that checks for that. */
void filch_pool_disinherit(filch_pool *pool);

/* Zeroed until first use, and again after a fork or finalising. Programs may keep its address. */
extern filch_pool filch_the_common_pool __attribute__((visibility("hidden")));

static inline bool filch_pool_is_common(const filch_pool *pool) {
  return pool == &filch_the_common_pool;
}

/* The pool that a public call means, started if it is the common one. */
static inline filch_pool *filch_pool_or_default(const filch_pool *pool) {
  if (!pool && filch_current_lane) return filch_current_lane->pool;
  return pool && !filch_pool_is_common(pool) ? (filch_pool *)pool : filch_common_pool();
}

/* Whether one of the pool's tasks waits for the calling code, as its caller or through joins. */
bool filch_pool_holds_caller(const filch_pool *pool);

/* Its threads and locks were left behind by a fork. Never true of the common pool. */
static inline bool filch_pool_is_inherited(const filch_pool *pool) {
  return filch_is_inherited(pool->generation) && !filch_pool_is_common(pool);
}

/* Fails with FILCH_INHERITED if it is. */
filch_status filch_pool_check_own(const filch_pool *pool);

/* One less than the CPUs, since a caller joins in, but at least one. */
static inline unsigned filch_pool_default_workers(const filch_pool *pool) {
  return pool->cpus > 1 ? pool->cpus - 1 : 1;
}

static inline struct filch_front *filch_pool_front(const filch_pool *pool) {
  return LOAD(&pool->front, ACQUIRE); /* from the executor that installs it */
}

static inline struct filch_crew_limits filch_pool_fixed_size(unsigned workers) {
  return (struct filch_crew_limits){workers, workers, workers, FILCH_FOREVER, true};
}

static inline bool filch_crew_is_below_core(const filch_pool *pool) {
  return LOAD(&pool->crew.size, RELAXED) < LOAD(&pool->crew.core, RELAXED);
}

static inline bool filch_crew_may_be_too_large(const filch_pool *pool) {
  return LOAD(&pool->crew.size, RELAXED) > LOAD(&pool->crew.most, RELAXED) ||
         LOAD(&pool->spares.hired, RELAXED);
}

#endif
