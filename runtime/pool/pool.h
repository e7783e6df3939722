/* A pool: its queue, its lanes, its workers, and the counts by which they coordinate. */
#ifndef FILCH_RUNTIME_POOL_POOL_H
#define FILCH_RUNTIME_POOL_POOL_H

#include "runtime/pool/client.h"
#include "runtime/pool/spares.h"
#include "runtime/pool/threads.h"
#include "runtime/process/hooks.h"
#include "runtime/scheduler/registry.h"
#include "runtime/sync/eventcount.h"
#include "runtime/sync/spin_lock.h"
#include "runtime/sync/waitlist.h"

/* What `reserves` holds. It is one word, so a producer that finds no sleeper has one more to test.
 */
enum {
  FILCH_RESERVE_WATCH_DORMANT = 1, /* these two change under the stall watch's lock */
  FILCH_RESERVE_WATCH_ACTIVE = 2,
  FILCH_RESERVE_BELOW_CORE = 4, /* these two under the pool's */
  FILCH_RESERVE_BELOW_MOST = 8,
  FILCH_RESERVE_SPARE_OWED = 16, /* one could not be started */
  FILCH_RESERVE_LENDER = 32,     /* the unit of a count of sleepers; see spares.h */
};

/* See parallel/records.c and parallel/listing.c. */
struct filch_group_records {
  _Atomic(filch_group *) overflow, oversized;
  alignas(CACHE_LINE) struct filch_spin_lock lock; /* for the next two */
  filch_group *vacant;
  size_t vacancies;
};

struct filch_pool {
  struct filch_queue queue;    /* tasks from outside */
  struct filch_queue pieces;   /* the groups that want workers, and guests' spawns in an executor */
  struct filch_roster lanes;   /* flagged: may hold work */
  struct filch_roster workers; /* flagged: asleep, and not yet claimed by a waker */
  struct filch_group_records group_records;

  /* Workers that look for work, and those that a waker has sent to. */
  alignas(2 * CACHE_LINE) _Atomic unsigned searching;
  _Atomic(filch_frame *) offer; /* its taker writes both, so they share a line */

  /* Each changes once per sleep. */
  alignas(2 * CACHE_LINE) _Atomic unsigned awake;
  _Atomic unsigned sleeping_joiners;
  _Atomic bool is_being_pruned; /* some thread is dismissing empty lanes */

  /* Seldom written. */
  alignas(2 * CACHE_LINE) _Atomic uint64_t serial; /* never reused, and renewed as the pool ends */
  _Atomic unsigned reserves;
  bool is_executors;           /* it was made for an executor, and ends when that does */
  _Atomic bool is_interrupted; /* raises the flags of all its tasks */
  unsigned cpus;
  uint32_t generation;                 /* of the process that made it */
  _Atomic(struct filch_front *) front; /* NULL unless an executor feeds the pool */
  _Atomic bool hands_off;              /* workers should be quick to offer themselves for that */
  struct filch_gate room;              /* opened when a task that did not fit may do so now */
  _Atomic(struct filch_lane *) guests;
  _Atomic bool is_untidy;
  _Atomic bool quiet_is_awaited;
  struct filch_gate quiet;
  struct filch_crew crew;
  struct filch_spares spares;
  pthread_mutex_t lock; /* for adding lanes and for the crew; never held around user code */
  struct filch_waitlist interruptible; /* its tasks' waits, for `is_interrupted` */
  struct filch_waitlist last_resorts;  /* see filch_pool_is_starved */
  _Atomic size_t pins;
  struct filch_listing listing;
  struct filch_sampler sampler;
};

/* Makes zeroed memory a pool with no workers and no limits yet. Allocates nothing. */
void filch_pool_init(filch_pool *pool, const char *name, size_t stack_size);

/* Once the pool has ended, frees all but the struct itself. */
void filch_pool_finish(filch_pool *pool);

/* A pin keeps a pool's memory alive, though not its threads. It is made with one. */
void filch_pool_pin(filch_pool *pool);
bool filch_pool_try_pin(filch_pool *pool); /* for an executor's, inside a read section */
void filch_pool_unpin(filch_pool *pool);

/* What was made for the old serial, such as a group or a guest's last loan, no longer belongs to
 * it. */
void filch_pool_renew_serial(filch_pool *pool);

/* In a child, for a pool of its parent: sends every later call down a path that checks for that. */
void filch_pool_disinherit(filch_pool *pool);

/* Zeroed until first use, and again after a fork or finalising. Programs may keep its address. */
extern filch_pool filch_the_common_pool __attribute__((visibility("hidden")));

static inline bool filch_pool_is_common(const filch_pool *pool) {
  return pool == &filch_the_common_pool;
}

/* The pool that a public call means, started if it is the common one. */
static inline filch_pool *filch_pool_or_default(const filch_pool *pool) {
  if (!pool && filch_current_context && filch_current_context->pool) {
    return filch_current_context->pool;
  }
  return pool && !filch_pool_is_common(pool) ? (filch_pool *)pool : filch_common_pool();
}

bool filch_common_pool_has_started(void);

static inline bool filch_pool_has_ended(const filch_pool *pool) {
  return LOAD(&pool->crew.phase, SEQ_CST) >= FILCH_PHASE_ENDING;
}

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
