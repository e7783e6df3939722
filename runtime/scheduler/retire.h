/* When a worker leaves its pool. `idle_since` is FILCH_FOREVER for one that is between two tasks.
 */
#ifndef FILCH_RUNTIME_SCHEDULER_RETIRE_H
#define FILCH_RUNTIME_SCHEDULER_RETIRE_H

#include "runtime/pool/pool.h"

int64_t filch_worker_retirement_time(const filch_pool *pool, int64_t idle_since);

/* If true, the calling worker no longer counts, and must leave without taking more work. */
bool filch_worker_retire(filch_pool *pool, int64_t idle_since);

#endif
