/* Lanes that threads from outside a pool borrow, so that they run their own jobs. */
#ifndef FILCH_RUNTIME_POOL_EXTERNAL_H
#define FILCH_RUNTIME_POOL_EXTERNAL_H

#include "runtime/fork/slot.h"

/* NULL if there is no memory. The pool does not end until the lane has been given back. */
struct filch_lane *filch_guest_borrow(filch_pool *pool);
void filch_guest_give_back(struct filch_lane *lane);

/* For a guest that knows its job to be worth sharing from the start. */
static inline void filch_guest_ripen(struct filch_lane *lane) {
  STORE(&lane->job_seen_at, 1, RELAXED);
}

enum filch_job_age {
  FILCH_JOB_NEW,   /* no thief had seen it */
  FILCH_JOB_YOUNG, /* it may well end before a thief could be of use */
  FILCH_JOB_RIPE,
};

/* For a thief that visits a guest lane. */
enum filch_job_age filch_guest_job_age(struct filch_lane *lane, int64_t now);

/* These two leave alone the lanes that are on loan. */
void filch_guests_withdraw(filch_pool *pool);
void filch_guests_shrink(filch_pool *pool);

bool filch_guests_are_inside(const filch_pool *pool);

/* Waits until the guests that are in the pool have left. */
void filch_guests_await(filch_pool *pool);

void filch_guests_destroy(filch_pool *pool);

#endif
