/* The word `pool->offer`, through which half of a loop goes straight to a searching worker. */
#ifndef FILCH_RUNTIME_SOURCES_OFFERS_H
#define FILCH_RUNTIME_SOURCES_OFFERS_H

#include "runtime/sources/source.h"

/* How much of an offered frame's payload is the caller's. */
#define FILCH_OFFER_BYTES (FILCH_FRAME_BYTES - sizeof(filch_frame_fn *))

/* Only a job's first fork is offered, since no joiner could help with it. */
static inline bool filch_offer_is_possible(struct filch_slot *slot, const filch_frame *cursor) {
  if (LOAD(&slot->stolen_frame, RELAXED) || !slot->frames.lowest) return false;
  return cursor == slot->frames.lowest->frames &&
         (!slot->worker || LOAD(&slot->pool->searching, RELAXED));
}

/* Forks `frame`, whose payload is set. Returns the next cursor, or NULL if an offer is open. */
filch_frame *filch_offer_make(struct filch_slot *slot, filch_frame *frame, filch_frame_fn *run);

/* Joins it. True: a worker has run it. False: the caller must. */
bool filch_offer_join(struct filch_slot *slot, filch_frame *frame);

static inline size_t filch_offer_estimate(const filch_pool *pool) {
  return LOAD(&pool->offer, SEQ_CST) != NULL; /* against filch_offer_make */
}

bool filch_offer_take(struct filch_search *search, struct filch_work *work);

static const struct filch_source filch_offer_source = {.demand = FILCH_DEMAND_PIECE,

                                                       .take = filch_offer_take,
                                                       .estimate = filch_offer_estimate};

#endif
