/* Making a pool, and taking it down. */
#ifndef FILCH_RUNTIME_SCHEDULER_LIFECYCLE_H
#define FILCH_RUNTIME_SCHEDULER_LIFECYCLE_H

#include "runtime/pool/pool.h"
#include "runtime/scheduler/thread_config.h"

/* Makes zeroed memory a pool with no workers and no limits yet. Allocates nothing. */
void filch_pool_init(filch_pool *pool, const struct filch_thread_config *config);

/* For any but the common pool, before it has a thread. That pool then ends when its client does. */
void filch_pool_set_client(filch_pool *pool, struct filch_client *client);

/* After closing. Returns once its threads are gone and all its work is done. */
void filch_pool_await_stop(filch_pool *pool);

/* Then frees all but the struct itself. The last unpin does this. */
void filch_pool_finish(filch_pool *pool);

#endif
