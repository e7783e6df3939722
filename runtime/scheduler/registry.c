#include "runtime/scheduler/registry.h"

#include <filch/process.h>

#include "runtime/base/status.h"
#include "runtime/pool/supply.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct filch_list pools;
static struct filch_list_node *before_gap; /* no id up to this pool's is free; may be NULL */

static filch_pool *pool_of(struct filch_list_node *node) {
  return node ? CONTAINER_OF(node, filch_pool, registered) : NULL;
}

filch_pool *filch_registry_next(const filch_pool *pool) { return pool_of(pool->registered.next); }

void filch_registry_add(filch_pool *pool) {
  pthread_mutex_lock(&lock);
  pool->id = before_gap ? pool_of(before_gap)->id + 1 : 1;
  for (struct filch_list_node *next = before_gap ? before_gap->next : pools.first;
       next && pool_of(next)->id == pool->id; next = next->next) {
    before_gap = next;
    pool->id++;
  }
  filch_list_insert_after(&pools, before_gap, &pool->registered);
  if (filch_process_is_unattended()) filch_idle_wake_all(pool); /* its sleepers may not know */
  pthread_mutex_unlock(&lock);
}

void filch_registry_remove(filch_pool *pool) {
  pthread_mutex_lock(&lock);
  if (before_gap && pool->id <= pool_of(before_gap)->id) before_gap = pool->registered.previous;
  filch_list_remove(&pools, &pool->registered);
  pthread_mutex_unlock(&lock);
}

filch_pool *filch_registry_lock(void) {
  pthread_mutex_lock(&lock);
  return pool_of(pools.first);
}

void filch_registry_unlock(void) { pthread_mutex_unlock(&lock); }

filch_status filch_set_open_signals(filch_signal_set signals) {
  bool is_unused = !filch_registry_lock();
  if (is_unused) filch_signals_choose(signals);
  filch_registry_unlock();
  if (is_unused) return FILCH_OK;
  return INVALID("open signals must be set before any pool or executor is in use");
}

static filch_status check_no_pool_is_left(void) {
  filch_pool *pool = filch_registry_lock();
  while (pool && LOAD(&pool->threads.is_permanent, RELAXED)) pool = filch_registry_next(pool);
  if (pool) {
    pthread_mutex_lock(&pool->threads.name_lock);
    filch_fail_because(FILCH_INVALID, "the %s \"%s\" has not been destroyed",
                       filch_pool_client(pool) ? "executor" : "pool", pool->threads.name);
    pthread_mutex_unlock(&pool->threads.name_lock);
  }
  filch_registry_unlock();
  return pool ? FILCH_INVALID : FILCH_OK;
}

filch_status filch_finalise(void) {
  if (!filch_held_slots) {
    filch_status status = check_no_pool_is_left();
    if (status || filch_process_finalise()) return status;
  }
  return filch_fail_because(FILCH_WOULD_DEADLOCK, "a task or its cleanup cannot finalise");
}

static void hold_still(void) { filch_registry_lock(); }

/* In a child, for a pool of its parent: sends every later call down a path that checks for that. */
static void disinherit(filch_pool *pool) {
  filch_queue_close(&pool->queue);
  STORE(&pool->threads.hands_off, false, RELAXED);
  STORE(&pool->externals, NULL, RELAXED);
  filch_pool_renew_serial(pool);
  struct filch_client *client = filch_pool_client(pool);
  if (client) client->disinherit(client);
}

static void disinherit_pools(void) {
  for (filch_pool *pool = pool_of(pools.first); pool; pool = filch_registry_next(pool))
    disinherit(pool);
  pools = (struct filch_list){0};
  before_gap = NULL;
  filch_registry_unlock();
}

static void wake_sleepers(void) {
  for (filch_pool *pool = filch_registry_lock(); pool; pool = filch_registry_next(pool))
    filch_idle_wake_all(pool);
  filch_registry_unlock();
}

FILCH_MODULE(REGISTRY, .before_fork = hold_still, .in_parent = filch_registry_unlock,
             .in_child = disinherit_pools, .unattended = wake_sleepers)
