/* Giving back the memory of a burst, once the pool has calmed down. */
#ifndef FILCH_RUNTIME_POOL_TRIM_H
#define FILCH_RUNTIME_POOL_TRIM_H

#include "runtime/pool/pool.h"

/* Has an idle worker trim the external threads' slots and the groups' records. */
void filch_trim_later(filch_pool *pool);

/* Does that now, if it has been asked for. */
void filch_trim_shared(filch_pool *pool);

/* Frees cached group records: all of them with `has_ended`. */
void filch_trim_groups(filch_pool *pool, bool has_ended);

/* For an idle worker, whose own memory it trims too. Returns when to call again. */
int64_t filch_trim_if_due(struct filch_worker *worker);

#endif
