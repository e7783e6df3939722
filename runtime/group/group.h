/* A group's record. It serves one group after another. */
#ifndef FILCH_RUNTIME_GROUP_GROUP_H
#define FILCH_RUNTIME_GROUP_GROUP_H

#include <filch/group.h>

#include "runtime/context/cancel_scope.h"
#include "runtime/sources/posted.h"

/* Where a runner keeps the tasks that its own tasks spawn. */
struct filch_local_deque {
  struct filch_deque tasks;
  struct filch_spin_lock lock; /* held by the runner that is the deque's owner */
  struct filch_local_deque *next;
};

struct filch_group {
  struct filch_rcu_head rcu;
  struct filch_queue queue; /* tasks from threads that are not its runners */

  /* Read for every task, and seldom written. */
  alignas(2 * CACHE_LINE) struct filch_cancel_scope *scope;
  _Atomic(struct filch_local_deque *) local_deques; /* runners add to the list */
  struct filch_eventcount done;                     /* where timed waiters sleep */
  _Atomic bool is_listed; /* it has a posted job; the poster sets it, and the taker clears it */
  filch_pool *pool;       /* pinned */
  uint64_t pool_serial;
  uint32_t generation;          /* of the process that made it */
  filch_float_state float_mode; /* of the code that made it */
  void (*on_drop)(void *arg);

  /* Runners count the runs that have begun in the high half, and those under way in the low. */
  alignas(2 * CACHE_LINE) _Atomic uint64_t runs;
  _Atomic unsigned waiters;  /* untimed waiters count themselves */
  _Atomic size_t holders;    /* its handle or the cache, its posted job, and the oversized list */
  _Atomic bool is_oversized; /* it is on that list; a runner sets it, and a trim clears it */
  filch_group *next_vacant, *next_oversized;
  struct filch_post post;

  alignas(2 * CACHE_LINE) struct filch_root root; /* `stolen_frame` of the workers in it */
};

/* Whether its pool has ended. */
static inline bool filch_group_is_orphan(const filch_group *group) {
  return LOAD(&group->pool->serial, SEQ_CST) != group->pool_serial; /* against close_cache */
}

/* The list is seq_cst like the deques, so that filch_group_has_tasks misses no push. */
static inline struct filch_local_deque *filch_group_deques(const filch_group *group) {
  return LOAD(&group->local_deques, SEQ_CST);
}

/* records.c */

/* NULL if there is no memory. */
filch_group *filch_group_take_record(filch_pool *pool);
void filch_group_give_back_record(filch_group *group);

/* A late worker may still hold a record when it passes to the next group. */
static inline void filch_group_hold(filch_group *group) { FETCH_ADD(&group->holders, 1, RELAXED); }
void filch_group_release(filch_group *group);

/* Has the next trim shrink its queue and deques. */
void filch_group_note_oversized(filch_group *group);

/* runner.c */

/* Empties an ended pool's posted jobs. Tasks that it does not finish stay for a group's waiter. */
void filch_groups_drain(filch_pool *pool, bool finishes_tasks);

/* False if there is no memory. */
bool filch_group_push(filch_group *group, int (*fn)(void *), void *arg);

/* Runs tasks for a bounded time. True if it stopped for that, and not because none was left. */
bool filch_group_run_tasks(filch_group *group);

/* Both are sequentially consistent, so a sleeper may rely on them. */
bool filch_group_has_tasks(const filch_group *group);
bool filch_group_is_done(const filch_group *group);

/* group.c */

/* Helps and sleeps until the group is done. */
void filch_group_await(filch_group *group);

#endif
