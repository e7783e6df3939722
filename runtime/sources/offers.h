/* The pool's one slot through which half of a loop goes straight to a searching worker. */
#ifndef FILCH_RUNTIME_SOURCES_OFFERS_H
#define FILCH_RUNTIME_SOURCES_OFFERS_H

#include "runtime/pool/pool.h"
#include "runtime/sync/spin.h"

/* What an offered frame runs. */
filch_frame_fn filch_split_offered;

/* Only a job's first fork is offered, since no joiner could help with it. */
static inline bool filch_offer_is_possible(struct filch_lane *lane, const filch_frame *cursor) {
  if (LOAD(&lane->scope, RELAXED) || !lane->frames.lowest) return false;
  return cursor == lane->frames.lowest->frames &&
         (!lane->worker || LOAD(&lane->pool->searching, RELAXED));
}

/* Forks `frame`, whose payload is filled in. Returns the next cursor, or NULL if the slot is full.
 */
filch_frame *filch_offer_make(struct filch_lane *lane, filch_frame *frame);

/* Joins it. True: a worker has run it. False: the caller must. */
bool filch_offer_join(struct filch_lane *lane, filch_frame *frame);

static inline bool filch_offer_is_open(const filch_pool *pool) {
  return LOAD(&pool->offer, SEQ_CST) != NULL; /* against filch_offer_make */
}

bool filch_take_offer(struct filch_worker *worker, struct filch_work *work);

/* Loops tend to follow each other, and a look at their caller's lane would delay the next. */
static inline void filch_offer_expect_another(struct filch_worker *worker,
                                              struct filch_spin *spin) {
  if (!worker->took_offer) return;
  worker->took_offer = false;
  spin->last_probe = spin->now;
  spin->probe_gap = MICROSECONDS;
}

#endif
