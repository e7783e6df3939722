/* An executor: settings, hooks and counters in front of a pool. */
#ifndef FILCH_EXECUTOR_CORE_EXECUTOR_H
#define FILCH_EXECUTOR_CORE_EXECUTOR_H

#include <filch/executor.h>

#include "executor/future/body_context.h"
#include "runtime/base/list.h"
#include "runtime/pool/pool.h"
#include "runtime/sources/injector.h"

typedef void filch_executor_fn(filch_executor *executor);

struct filch_executor {
  struct filch_rcu_head rcu;
  struct filch_client client;
  filch_pool *pool;
  bool is_common;
  filch_executor_hooks hooks;
  _Atomic filch_executor_state state; /* raised by shutdowns, up to STOP */

  /* The settings that tasks read. Like `config`, they are written under `config_lock`. */
  _Atomic size_t capacity;
  _Atomic filch_policy policy;
  _Atomic int64_t wait_timeout_ns;
  _Atomic bool keeps_delayed, keeps_periodic;

  alignas(2 * CACHE_LINE) _Atomic size_t scheduled; /* written under the clock's lock */
  struct filch_timetable *timetables[2];            /* delayed and periodic; see schedule/ */
  /* Any thread adds to these three. */
  _Atomic int64_t written_off; /* tasks that the pool has admitted, and that will never run */
  _Atomic uint64_t rejected, failed;
  _Atomic bool awaits_compaction;  /* set by a revoker, cleared by the callback pool */
  struct filch_waitlist room_line; /* see room.c, for these three */
  struct filch_list insiders;
  pthread_mutex_t room_lock;
  pthread_mutex_t config_lock;
  filch_executor_config config; /* with its pointers cleared */

  /* These too are written under `config_lock`. */
  _Atomic unsigned starting_core, starting_max; /* the sizes without what autoscaling has added */
  bool max_follows_core;                        /* the maximum was left automatic; see config.c */
  unsigned superseded_max; /* what a caller's config said when the maximum last followed */
  struct filch_monitor *scaler, *alarms;
  _Atomic(filch_executor_fn *) resume_monitors; /* if set, each new thread calls it */
};

/* Its `scheduled` counts tasks in steps of two, and is odd until it is shut down. */
enum { FILCH_ACCEPTING = 1, FILCH_ONE_SCHEDULED = 2 };

/* For zeroed memory. The pool is held open until `scheduled` reaches zero. */
void filch_executor_init(filch_executor *executor, filch_pool *pool);

filch_executor *filch_common_executor(void);

static inline filch_executor *filch_executor_or_common(filch_executor *executor) {
  return LIKELY(executor) ? executor : filch_common_executor();
}

/* For a public call: puts the common executor in place of NULL, and refuses an inherited one. */
static inline filch_status filch_executor_resolve(filch_executor **executor) {
  *executor = filch_executor_or_common(*executor);
  return filch_pool_check_own((*executor)->pool);
}

static inline filch_executor *filch_executor_of(struct filch_client *client) {
  return CONTAINER_OF(client, filch_executor, client);
}

/*
 * Sequentially consistent: a shutdown sets the state and then wakes sleepers and sweeps timers,
 * while those enlist and then read the state. So one side sees the other.
 */
static inline bool filch_executor_is_running(const filch_executor *executor) {
  return GLANCE(&executor->state, SEQ_CST) == FILCH_EXECUTOR_RUNNING;
}

static inline bool filch_executor_is_stopping(const filch_executor *executor) {
  return GLANCE(&executor->state, SEQ_CST) == FILCH_EXECUTOR_STOP;
}

/* A pin keeps its memory alive, though not its threads. */
static inline void filch_executor_pin(filch_executor *executor) { filch_pool_pin(executor->pool); }
static inline void filch_executor_unpin(filch_executor *executor) {
  filch_pool_unpin(executor->pool);
}

/* So many queued tasks will never run, and stop counting as submitted or against the capacity. */
static inline int64_t filch_executor_write_off(filch_executor *executor, int64_t count) {
  FETCH_ADD(&executor->written_off, count, RELAXED);
  return filch_injector_add_tombstones(executor->pool, count);
}

/* Tells the hook of an accepted task that will never run. */
void filch_executor_note_drop(const filch_executor *executor, struct filch_job job,
                              filch_status reason);

/* For a body that the executor runs, right after entering: lets shutdown_now interrupt it. */
static inline void filch_body_context_bind(struct filch_body_context *own,
                                           const filch_executor *executor, bool is_on_worker) {
  own->flag.home = filch_pool_home(executor->pool);
  if (is_on_worker) own->context.pool = executor->pool;
}

#endif
