/* The list of the process's pools, in the order of their ids, and the calls that concern them all.
 */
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

#endif
