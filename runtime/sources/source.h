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
  bool saw_work;             /* in its last look before a sleep */
  struct filch_slot *victim; /* from `probe` to `take` */
};

/* A source fills in the members that it needs; see README.md. */
struct filch_source {
  enum filch_demand demand;

  /* How many items wait, or more. It is cheap, and sequentially consistent against a producer. */
  size_t (*estimate)(const filch_pool *pool);
  /* Whether any really does, if the estimate is not exact. */
  bool (*confirm)(filch_pool *pool, enum filch_look look);
  /* Takes an item for a busy worker, between two tasks. */
  bool (*next)(struct filch_worker *worker, struct filch_work *work);

  /* Whether a searcher sees an item. It must claim nothing. By default, `estimate` tells. */
  bool (*spot)(struct filch_search *search);
  /* In place of `spot`, for work that lies in slots: the same, of `search->victim`. */
  bool (*probe)(struct filch_search *search);
  /* Takes what was spotted, unless it loses a race. By default, `next` does. */
  bool (*take)(struct filch_search *search, struct filch_work *work);

  /* For a worker that is about to sleep or exit. */
  void (*leave)(struct filch_worker *worker);
};

/* The slots that may hold work, from a random one on. */
static inline struct filch_bitmap_walk filch_walk_slots(struct filch_worker *worker) {
  worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
  return filch_bitmap_walk(&worker->slot.arena->slots, (size_t)(worker->random >> 33));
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
