/* A group's record. It serves one group after another. */
#ifndef FILCH_RUNTIME_GROUP_GROUP_H
#define FILCH_RUNTIME_GROUP_GROUP_H

#include <filch/group.h>

#include "runtime/context/cancel_scope.h"
#include "runtime/sources/posted.h"

/* Where a runner keeps the tasks that its own tasks spawn. */
struct filch_local_deque {
  struct filch_deque tasks;
  struct filch_spin_lock lock; /* held by the runner that owns the deque for now */
  struct filch_local_deque *next;
};

struct filch_group {
  struct filch_rcu_head rcu;
  struct filch_queue queue; /* tasks from threads that are not its runners */

  /* Read for every task, and seldom written. */
  alignas(2 * CACHE_LINE) struct filch_cancel_scope *scope;
  _Atomic(struct filch_local_deque *) local_deques; /* runners add to the list */
  struct filch_eventcount done;                     /* where timed waiters sleep */
  _Atomic bool is_listed; /* it has an entry in its pool's queue of posted jobs */
  filch_pool *pool;       /* pinned */
  uint64_t pool_serial;
  uint32_t generation;          /* of the process that made it */
  filch_float_state float_mode; /* of the code that made it */
  void (*on_drop)(void *arg);

  /* Runs that have begun, in the high half, and that are under way, in the low. */
  alignas(2 * CACHE_LINE) _Atomic uint64_t runs;
  _Atomic unsigned waiters;
  _Atomic size_t holders; /* its handle or vacancy, and each of the pool's lists that it is on */
  _Atomic bool is_oversized;
  filch_group *next_vacant, *next_oversized;
  struct filch_post post;

  alignas(2 * CACHE_LINE) struct filch_root root; /* the scope of the workers that run its tasks */
};

/* Whether its pool has ended. */
static inline bool filch_group_is_orphan(const filch_group *group) {
  return LOAD(&group->pool->serial, SEQ_CST) != group->pool_serial; /* against close_cache */
}

/* records.c */

/* NULL if there is no memory. */
filch_group *filch_group_take_record(filch_pool *pool);
void filch_group_give_back_record(filch_group *group);

/* A worker that comes late may still be holding a record when it passes to the next group. */
void filch_group_hold(filch_group *group);
void filch_group_release(filch_group *group);

/* Has its containers shrunk once the pool has calmed down. */
void filch_group_note_oversized(filch_group *group);

/* listing.c */

/* Asks for a worker, unless it has done so already. */
void filch_group_list(filch_group *group);

/* Empties an ended pool's posted jobs. Tasks that it does not finish stay for a group's waiter. */
void filch_groups_drain(filch_pool *pool, bool finishes_tasks);

/* runner.c */

/* False if there is no memory. */
bool filch_group_push(filch_group *group, int (*fn)(void *), void *arg);

/* Runs tasks for a bounded time. True if it stopped for that, and not because none was left. */
bool filch_group_run_tasks(filch_group *group);

/* Whether some thread is running its tasks. */
static inline bool filch_group_is_running(const filch_group *group) {
  return (uint32_t)LOAD(&group->runs, RELAXED) > 0;
}

/* Both are sequentially consistent, so a sleeper may rely on them. */
bool filch_group_has_tasks(const filch_group *group);
bool filch_group_is_done(const filch_group *group);

/* waiter.c */

/* Helps and sleeps until the group is done. */
void filch_group_await(filch_group *group);

#endif
