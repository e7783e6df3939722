/* The list of the process's pools. */
#ifndef FILCH_RUNTIME_SCHEDULER_REGISTRY_H
#define FILCH_RUNTIME_SCHEDULER_REGISTRY_H

#include <filch/pool.h>

/* Written under the registry's lock. */
struct filch_listing {
  filch_pool *next, **from;
  unsigned id; /* the lowest that was free, so that pools which come and go make few time series */
};

void filch_registry_add(filch_pool *pool);
void filch_registry_remove(filch_pool *pool);

/* Returns the first pool by id, or NULL. None is added or removed until the unlock. */
filch_pool *filch_registry_lock(void);
void filch_registry_unlock(void);

#endif
