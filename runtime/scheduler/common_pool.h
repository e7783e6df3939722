/* The process's shared pool, and which pool a public call means. */
#ifndef FILCH_RUNTIME_SCHEDULER_COMMON_POOL_H
#define FILCH_RUNTIME_SCHEDULER_COMMON_POOL_H

#include "runtime/pool/pool.h"

/* Starts the common pool if that is the one. */
static inline filch_pool *filch_pool_or_default(const filch_pool *pool) {
  if (!pool && filch_current_context && filch_current_context->pool)
    return filch_current_context->pool;
  return pool && !filch_pool_is_common(pool) ? (filch_pool *)pool : filch_common_pool();
}

#endif
