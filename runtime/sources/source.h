/* A source is one place where work waits for a worker. sources.h lists them. */
#ifndef FILCH_RUNTIME_SOURCES_SOURCE_H
#define FILCH_RUNTIME_SOURCES_SOURCE_H

#include "runtime/pool/pool.h"
#include "runtime/sync/spin.h"

/* What a worker has found to do. */
struct filch_work {
  enum {
    FILCH_WORK_OUTSIDE, /* a task from outside, which goes through the pool's client */
    FILCH_WORK_TIMED,   /* the same, and the worker's `sample` is for it */
    FILCH_WORK_SPAWNED, /* a plain call */
    FILCH_WORK_FORK,
  } kind;
  struct filch_job job;
};

/* One idle worker's search. */
struct filch_search {
  struct filch_worker *worker;
  filch_pool *pool;
  struct filch_spin spin;
  bool may_probe;            /* this round may look at other threads' slots, which slows them */
  bool saw_work;             /* in its last look before a sleep */
  struct filch_slot *victim; /* from `spot` to `take` */
};

struct filch_source {
  enum filch_demand demand;

  /* For a searcher. `spot` changes nothing that others wait for. `take` may still lose a race. */
  bool (*spot)(struct filch_search *search);
  bool (*take)(struct filch_search *search, struct filch_work *work);

  /* The rest is optional. */

  /* For a busy worker, between two tasks. */
  bool (*next)(struct filch_worker *worker, struct filch_work *work);
  /* How many items wait, or more. It is cheap, and sequentially consistent against a producer. */
  size_t (*estimate)(const filch_pool *pool);
  /* Whether any really does, if the estimate is not exact. */
  bool (*confirm)(filch_pool *pool, enum filch_look look);
  /* For a worker that is about to sleep or leave. */
  void (*leave)(struct filch_worker *worker);
};

/* For the sources that lie in slots. */

/* A probe may miss work, since the last searcher to give up looks everywhere. */
#define FILCH_SLOTS_PER_PROBE 4

/* The listed slots, from a random one on. */
static inline struct filch_bitmap_walk filch_walk_slots(struct filch_worker *worker) {
  worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
  return filch_bitmap_walk(&worker->slot.arena->slots, (size_t)(worker->random >> 33));
}

/* Sets `search->victim` to a slot that `looks_good`. */
static inline bool filch_pick_victim(struct filch_search *search,
                                     bool (*looks_good)(struct filch_search *search)) {
  if (!search->may_probe || !filch_bitmap_any_set(&search->pool->arena.slots)) return false;
  struct filch_bitmap_walk walk = filch_walk_slots(search->worker);
  size_t left = search->saw_work ? SIZE_MAX : FILCH_SLOTS_PER_PROBE;
  while (left-- > 0 && (search->victim = filch_bitmap_next(&walk))) {
    if (looks_good(search)) return true;
  }
  return false;
}

static inline size_t filch_estimate_in_slots(const filch_pool *pool) {
  return filch_bitmap_any_set(&pool->arena.slots) ? SIZE_MAX : 0;
}

static inline bool filch_any_slot(filch_pool *pool, bool (*holds_work)(struct filch_slot *slot)) {
  struct filch_bitmap_walk walk = filch_bitmap_walk(&pool->arena.slots, 0);
  for (struct filch_slot *slot; (slot = filch_bitmap_next(&walk));) {
    if (holds_work(slot)) return true;
  }
  return false;
}

#endif
