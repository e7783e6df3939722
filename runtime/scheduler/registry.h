/* The process's pools, listed in the order of their ids, and which of them a call means. */
#ifndef FILCH_RUNTIME_SCHEDULER_REGISTRY_H
#define FILCH_RUNTIME_SCHEDULER_REGISTRY_H

#include "runtime/pool/pool.h"

/* It gets the lowest id that is free, so that pools which come and go make few time series. */
void filch_registry_add(filch_pool *pool);
void filch_registry_remove(filch_pool *pool);

/* Returns the first pool, or NULL. None is added or removed until the unlock. */
filch_pool *filch_registry_lock(void);
filch_pool *filch_registry_next(const filch_pool *pool);
void filch_registry_unlock(void);

/* Starts the common pool if that is the one. */
static inline filch_pool *filch_pool_or_default(const filch_pool *pool) {
  if (!pool && filch_current_context && filch_current_context->pool)
    return filch_current_context->pool;
  return pool && !filch_pool_is_common(pool) ? (filch_pool *)pool : filch_common_pool();
}

#endif
