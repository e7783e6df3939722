#include "runtime/sources/offers.h"

#include <assert.h>
#include <string.h>

#include "runtime/fork/frames.h"
#include "runtime/fork/publish.h"
#include "runtime/pool/supply.h"

/* About a microsecond. */
#define LINGER_PAUSES 48

/*
 * Marks `frame` as stolen, so that thieves pass over it. It is the cursor, and no frame below it is
 * private. Returns the next cursor.
 */
static filch_frame *hold(struct filch_slot *slot, filch_frame *frame, filch_frame_fn *run) {
  filch_ancestry_record(frame, LOAD(&slot->stolen_frame, RELAXED), LOAD(&slot->context, RELAXED));
  STORE(&frame->state, FILCH_STOLEN, RELAXED);
  STORE(&frame->run, run, RELEASE); /* to a forcing thief's claim, which then fails on the state */
  filch_frame *cursor = filch_frames_advance(frame);
  if (filch_chunk_of(cursor)) STORE(&slot->boundary, cursor, RELEASE); /* to forcing thieves */
  return slot->frames.hint = cursor;
}

static void let_go(struct filch_slot *slot, filch_frame *frame) {
  assert(LOAD(&frame->state, RELAXED) == FILCH_STOLEN); /* no taker has put its slot there */
  STORE(&frame->run, NULL, RELAXED);
  STORE(&frame->state, FILCH_PRIVATE, RELEASE); /* to the next mark, with the cleared `run` */
  STORE(&slot->boundary, frame, RELEASE);       /* to forcing thieves */
  slot->frames.hint = frame;
}

filch_frame *filch_offer_make(struct filch_slot *slot, filch_frame *frame, filch_frame_fn *run) {
  memcpy(frame->payload + FILCH_OFFER_BYTES, (void *)&run, sizeof run); /* a join clears `run` */
  filch_frame *cursor = hold(slot, frame, run);
  filch_frame *none = NULL;
  /* Releases the frame to its taker, and comes before the look for sleepers. */
  if (!CAS(&slot->pool->offer, &none, frame, SEQ_CST, RELAXED)) {
    let_go(slot, frame);
    return NULL;
  }
  filch_supply(slot->pool, FILCH_DEMAND_PIECE);
  return cursor;
}

/* The taker is about to finish too, as a rule, and a join's look at its slot would delay it. */
static void linger(const struct filch_slot *slot, const filch_frame *frame) {
  if (filch_pool_spin_limit(slot->pool) < FILCH_SPIN_TIME) return;
  for (int i = 0; i < LINGER_PAUSES && LOAD(&frame->state, RELAXED) != FILCH_DONE; i++) {
    filch_cpu_relax();
  }
}

bool filch_offer_join(struct filch_slot *slot, filch_frame *frame) {
  filch_frame *offered = frame;
  RACE_POINT("offer join");
  /* A taker puts its slot in the state, which usually spares the compare-and-swap. */
  if (LOAD(&frame->state, RELAXED) == FILCH_STOLEN &&
      CAS(&slot->pool->offer, &offered, NULL, RELAXED, RELAXED)) {
    let_go(slot, frame);
    return false;
  }
  if (LOAD(&frame->state, RELAXED) != FILCH_DONE) linger(slot, frame);
  filch_frame_joined(frame);
  slot->frames.hint = frame;
  return true;
}

bool filch_offer_take(struct filch_search *search, struct filch_work *work) {
  struct filch_worker *worker = search->worker;
  filch_pool *pool = search->pool;
  filch_frame *frame = LOAD(&pool->offer, RELAXED);
  if (!frame) return false;
  __builtin_prefetch(frame);
  __builtin_prefetch(&frame->state, 1);
  if (!CAS(&pool->offer, &frame, NULL, ACQUIRE, RELAXED)) return false; /* from filch_offer_make */
  RACE_POINT("offer taken");
  STORE(&frame->state, (uintptr_t)&worker->slot | FILCH_STOLEN, RELEASE); /* to the joiner */
  COUNT(&worker->slot.steals);
  worker->took_offer = true;
  filch_frame_fn *run;
  memcpy((void *)&run, frame->payload + FILCH_OFFER_BYTES, sizeof run);
  *work = (struct filch_work){FILCH_WORK_FORK, filch_job_of_fork(run, frame)};
  return true;
}
