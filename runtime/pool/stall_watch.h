/* Finds workers that block without saying so. It runs on the clock thread, while work waits. */
#ifndef FILCH_RUNTIME_POOL_STALL_WATCH_H
#define FILCH_RUNTIME_POOL_STALL_WATCH_H

#include "runtime/pool/supply.h"

/* Once it is off, the clock thread no longer touches the pool. */
void filch_stall_watch_set(filch_pool *pool, bool on);

/*
 * For whoever has made work visible and found no worker to take it. An executor that could give its
 * pieces more threads is watched for those, even if its watch is off.
 */
void filch_stall_watch_activate(filch_pool *pool, enum filch_demand demand);

#endif
