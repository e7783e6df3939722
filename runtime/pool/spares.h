/* Spare workers, which stand in for blocked ones. */
#ifndef FILCH_RUNTIME_POOL_SPARES_H
#define FILCH_RUNTIME_POOL_SPARES_H

#include "runtime/os/clock.h"
#include "runtime/pool/pool.h"

/* Long enough that a stream of short blocks does not start a thread for each. */
#define FILCH_SPARE_LINGER (500 * MILLISECONDS)
/* A lender that is back competes with its spare for a CPU, so that one goes sooner. */
#define FILCH_LENT_LINGER (10 * MILLISECONDS)

void filch_spares_configure(filch_pool *pool, unsigned cap, bool stall_watch);

/* How many there should be, and how many while work is waiting. */
unsigned filch_spares_wanted(const filch_pool *pool);
unsigned filch_spares_wanted_for_work(const filch_pool *pool);

/* After more workers have blocked. */
void filch_spares_top_up(filch_pool *pool);

/* A spare could not be started, and whoever next has work or is about to sleep tries again. */
void filch_spares_note_failure(filch_pool *pool);

/* Tries again if a spare could not be started. True if it still cannot. */
bool filch_spares_retry(filch_pool *pool);

void filch_spares_keep(struct filch_spares *spares, int64_t duration);

/* When a worker should retire for being a spare too many, or FILCH_FOREVER. See thread set.h for
 * `idle_since`. */
int64_t filch_spares_retirement_time(const filch_pool *pool, int64_t idle_since);

#endif
