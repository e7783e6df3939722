/* A pool's way from open to ended. It ends once it is closed and nothing holds it. */
#ifndef FILCH_RUNTIME_POOL_PHASE_H
#define FILCH_RUNTIME_POOL_PHASE_H

#include "runtime/pool/pool.h"

/* Refuses new tasks. The workers leave once the queue is empty. */
void filch_pool_close(filch_pool *pool);

/* Keeps the pool from ending until it is let go of. False, to no effect, if it has ended. */
bool filch_pool_hold(filch_pool *pool);
void filch_pool_let_go(filch_pool *pool);

/* FILCH_OK, FILCH_TIMED_OUT or FILCH_INTERRUPTED. */
filch_status filch_pool_await_end(filch_pool *pool, int64_t timeout_ns);

/* After closing. Returns when the pool has ended and its last thread is gone. */
void filch_pool_join(filch_pool *pool);

#endif
