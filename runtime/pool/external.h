/* Slots that threads from outside a pool borrow, so that they run their own jobs. */
#ifndef FILCH_RUNTIME_POOL_EXTERNAL_H
#define FILCH_RUNTIME_POOL_EXTERNAL_H

#include "runtime/fork/slot.h"

/* NULL if there is no memory. The pool does not end until the slot has been given back. */
struct filch_slot *filch_external_borrow(filch_pool *pool);
void filch_external_give_back(struct filch_slot *slot);

/* Lets thieves at the job at once, which they otherwise leave alone while it is young. */
static inline void filch_external_ripen(struct filch_slot *slot) {
  STORE(&slot->job_seen_at, 1, RELAXED);
}

/* These two leave alone the slots that are on loan. */
void filch_externals_withdraw(filch_pool *pool);
void filch_externals_shrink(filch_pool *pool);

bool filch_externals_are_inside(const filch_pool *pool);

/* Waits until the external threads that are in the pool have left. */
void filch_externals_await(filch_pool *pool);

void filch_externals_destroy(filch_pool *pool);

#endif
