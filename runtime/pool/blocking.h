/* Threads that are blocked, and the spare workers that take their place. */
#ifndef FILCH_RUNTIME_POOL_BLOCKING_H
#define FILCH_RUNTIME_POOL_BLOCKING_H

#include "runtime/os/clock.h"
#include "runtime/pool/pool.h"

/* A lender gets a spare only once work waits. `count` is its kind's, in `pool->spares`. */
void filch_lending_begin(filch_pool *pool, _Atomic unsigned *count);
void filch_lending_end(filch_pool *pool, _Atomic unsigned *count);

/* Its ticket if the worker sleeps in a join of its own pool and has not been woken, or else 0. */
uint32_t filch_worker_join_ticket(const struct filch_worker *worker);

/* Closes the regions that a task has left open. */
void filch_blocking_end_all(struct filch_worker *worker);

/* Whether the pool would be starved, were one more worker to wait. */
bool filch_pool_would_starve(const filch_pool *pool);

/* How long a spare stays once its lender has resumed: briefly, as they compete for a CPU. */
#define FILCH_LENT_LINGER (10 * MILLISECONDS)

void filch_spares_configure(filch_pool *pool, unsigned cap, bool stall_watch);

/* How many spares the blocked workers need. The second adds those for lenders. */
unsigned filch_spares_wanted(const filch_pool *pool);
unsigned filch_spares_wanted_for_work(const filch_pool *pool);

/* Starts the spares that are wanted. Call after more workers have blocked. */
void filch_spares_top_up(filch_pool *pool);

/* Tries again if a spare could not be started. True if it still cannot. */
bool filch_spares_retry(filch_pool *pool);

/* When a surplus spare retires, or FILCH_FOREVER. See scheduler/idle.h for `idle_since`. */
int64_t filch_spares_retirement_time(const filch_pool *pool, int64_t idle_since);

#endif
