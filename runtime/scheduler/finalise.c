/* The calls with which a host sets the library up for its process, and takes it down. */
#include <filch/process.h>

#include "runtime/base/status.h"
#include "runtime/os/thread.h"
#include "runtime/pool/pool.h"
#include "runtime/scheduler/registry.h"

filch_status filch_set_open_signals(filch_signal_set signals) {
  bool is_unused = !filch_registry_lock();
  if (is_unused) filch_thread_set_open_signals(signals);
  filch_registry_unlock();
  if (is_unused) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID,
                            "open signals must be set before any pool or executor is in use");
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
