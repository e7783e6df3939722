/*
 * Tasks that block. A pool makes up for a blocked worker with a spare one, up to a cap, and retires
 * the spare within a second of its last being needed. At the cap, work waits.
 */
#ifndef FILCH_BLOCKING_H
#define FILCH_BLOCKING_H

#include <filch/pool.h>

#define FILCH_DEFAULT_MAX_SPARES 256U

/**
 * Declares that the calling task is about to block, until `filch_blocking_end`. May start a thread.
 * Regions nest, and end with their task at the latest. Off a worker thread it does nothing. The
 * library's own waits and `filch_sleep` declare themselves.
 */
FILCH_API void filch_blocking_begin(void);

/** Ends the region that the latest `filch_blocking_begin` began. */
FILCH_API void filch_blocking_end(void);

/**
 * Sets a pool's cap on spares, and whether its stall watch is on. While work is waiting, the watch
 * finds workers that sleep in the kernel without having said so. By default the cap is
 * `FILCH_DEFAULT_MAX_SPARES`, and only the common pool is watched. Any thread.
 * @return `FILCH_INVALID` if the cap is above `FILCH_MAX_WORKERS`, or if the pool is an executor's,
 * whose config has these settings.
 */
FILCH_API filch_status filch_pool_set_spares(filch_pool *pool, unsigned max_spares,
                                             bool stall_watch);

#endif
