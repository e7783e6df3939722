/* A group's record. It lasts as long as its pool, and serves one group after another. */
#ifndef FILCH_RUNTIME_PARALLEL_GROUP_H
#define FILCH_RUNTIME_PARALLEL_GROUP_H

#include <filch/group.h>

#include "runtime/pool.h"

/* Where a runner keeps the tasks that its own tasks spawn. */
struct filch_tray {
  struct filch_deque tasks;
  _Atomic bool is_taken; /* by the runner that owns the deque for now */
  struct filch_tray *next;
};

struct filch_group {
  struct filch_queue queue; /* tasks from threads that are not its runners */

  /* Read for every task, and seldom written. */
  alignas(2 * CACHE_LINE) _Atomic uint64_t verdict; /* 0 until it stops; see nesting.c */
  _Atomic uint64_t stops_seen;        /* no ancestor had stopped at this count of stops */
  _Atomic(struct filch_tray *) trays; /* runners add to the list */
  struct filch_gate news;             /* where waiters sleep */
  filch_pool *pool;                   /* NULL once that has been destroyed */
  struct filch_roster_seat seat;      /* in pool->groups */
  struct filch_roster_seat vacancy;   /* in pool->vacant_groups */
  size_t number;                      /* its index in both */
  uint32_t generation;                /* of the process that made it */
  filch_group *parent;
  void (*on_drop)(void *arg);
  struct filch_shared_subset helpers; /* lanes that have run its tasks or their forks */

  /* Runs that have begun, in the high half, and that are under way, in the low. */
  alignas(2 * CACHE_LINE) _Atomic uint64_t runs;
  _Atomic unsigned waiters;
  _Atomic size_t holders; /* its handle and its nested groups; see records.c */

  /* The scope of the workers that run its tasks. It is in no chunk. */
  alignas(2 * CACHE_LINE) filch_frame root;
};

/* records.c */

/* Held once. NULL if there is no memory. */
filch_group *filch_group_take_record(filch_pool *pool);
void filch_group_hold(filch_group *group);
/* Whether any group is nested in it. */
bool filch_group_is_shared(const filch_group *group);
/* The last holder makes the record vacant, and lets go of its parent. */
void filch_group_release(filch_group *group);

/* Gives back the memory of a burst. */
void filch_groups_shrink(filch_pool *pool);
/* After the pool's end. A group that is still held outlives it. */
void filch_groups_destroy(filch_pool *pool);

/* nesting.c */

/* The `run` of a frame that is a group's scope. Its payload is the group. It is never called. */
filch_frame_fn filch_group_scope;

/* The group of the task that the calling code is, or descends from. NULL if there is none. */
filch_group *filch_group_current(void);

/* Sets a new group's verdict and parent, which may be NULL. */
void filch_group_nest(filch_group *group, filch_group *parent);

bool filch_group_encloses_caller(const filch_group *group);

/* Only the first reason counts. */
void filch_group_stop(filch_group *group, filch_status reason, int error);

bool filch_group_ancestor_has_stopped(filch_group *group);

static inline bool filch_group_has_stopped(filch_group *group) {
  return LOAD(&group->verdict, ACQUIRE) || /* from filch_group_stop */
         (group->parent && filch_group_ancestor_has_stopped(group));
}

/* What a wait returns. */
filch_status filch_group_verdict(filch_group *group, int *error);

/* runner.c */

/* False if there is no memory. */
bool filch_group_push(filch_group *group, int (*fn)(void *), void *arg);

/* Runs tasks for a bounded time. True if it stopped for that, and not because none was left. */
bool filch_group_run_tasks(filch_group *group);

/* The group whose tasks the calling thread is running, innermost first. */
filch_group *filch_group_of_thread(void);

/* Both are sequentially consistent, so a sleeper may rely on them. */
bool filch_group_has_tasks(const filch_group *group);
bool filch_group_is_done(const filch_group *group);

/* Stops asking for workers, unless it has tasks. */
void filch_group_withdraw(filch_group *group);

bool filch_take_flagged_group(struct filch_worker *worker, struct filch_work *work);

/* For a worker: a turn at running the tasks of some group that has any. */
static inline bool filch_take_group(struct filch_worker *worker, struct filch_work *work) {
  return UNLIKELY(filch_roster_any_flagged(&worker->lane.pool->groups)) &&
         filch_take_flagged_group(worker, work);
}

/* waiter.c */

/* Helps and sleeps until the group is done. */
void filch_group_await(filch_group *group);

static inline filch_group *filch_group_of_scope(const filch_frame *scope) {
  filch_group *group;
  __builtin_memcpy((void *)&group, scope->payload, sizeof(filch_group *));
  return group;
}

static inline void filch_group_put_in_frame(filch_group *group, filch_frame *frame) {
  __builtin_memcpy(frame->payload, (void *)&group, sizeof(filch_group *));
}

#endif
