#include "runtime/scheduler/admit.h"

#include "runtime/base/status.h"
#include "runtime/scheduler/registry.h"
#include "runtime/sources/sources.h"

static bool grow(filch_pool *pool, struct filch_job job) {
  /* Against a retirement or a new limit, after which the pool notifies `room`. */
  return filch_pool_thread_count(pool) < LOAD(&pool->threads.max, SEQ_CST) &&
         !filch_threads_start(pool, FILCH_START_BELOW_MAX, job);
}

static bool bypass_queue(filch_pool *pool, struct filch_job job) {
  if (filch_threads_are_below_core(pool) && !filch_threads_start(pool, FILCH_START_BELOW_CORE, job))
    return true;
  return LOAD(&pool->threads.hands_off, RELAXED) &&
         (filch_hand_off(pool, job) ||
          (LOAD(&pool->threads.grows_first, RELAXED) && grow(pool, job)));
}

filch_status filch_pool_admit(filch_pool *pool, struct filch_job job, size_t limit,
                              filch_status (*inject)(filch_pool *, struct filch_job, size_t)) {
  for (;;) {
    if (filch_may_bypass_queue(pool) && bypass_queue(pool, job)) return FILCH_OK;
    filch_status status = inject(pool, job, limit);
    if (status == FILCH_REJECTED && grow(pool, job)) return FILCH_OK;
    if (status != FILCH_NO_THREAD) return status;
    status = filch_threads_start(pool, FILCH_START_BELOW_ONE, job);
    if (status != FILCH_REJECTED) return status;
  }
}

/* An external thread runs part of the executor's task, which may spawn as it would on a worker. */
static filch_status spawn_as_external(filch_pool *pool, struct filch_job job) {
  if (filch_pool_has_ended(pool)) return FILCH_SHUT_DOWN;
  if (!filch_post_job(pool, job)) return FILCH_NO_MEMORY;
  filch_supply(pool, FILCH_DEMAND_PIECE);
  return FILCH_OK;
}

filch_status filch_spawn(filch_pool *pool, void (*fn)(void *), void *arg) {
  if (!fn) return filch_fail_null("fn");
  struct filch_job job = {fn, arg};
  pool = filch_pool_or_default(pool);
  filch_status status = FILCH_OK;
  if (filch_worker_pool(filch_current_worker) == pool) {
    if (!filch_spawns_push(filch_current_worker, job)) status = FILCH_NO_MEMORY;
  } else if (pool->is_executors) {
    struct filch_client *client = filch_pool_client(pool);
    if (!filch_slot_held_in(pool) || filch_pool_is_inherited(pool))
      return client->admit(client, job);
    status = spawn_as_external(pool, job);
  } else if (filch_may_bypass_queue(pool) || filch_inject(pool, job, FILCH_QUEUE_UNBOUNDED)) {
    status = filch_pool_admit(pool, job, FILCH_QUEUE_UNBOUNDED, filch_inject);
  }
  return status ? filch_fail(status) : FILCH_OK;
}
