#include "runtime/sources/offers.h"

#include "runtime/fork/publish.h"
#include "runtime/pool/idle.h"
#include "runtime/sources/hold.h"

/* About a microsecond. */
#define LINGER_PAUSES 48

filch_frame *filch_offer_make(struct filch_lane *lane, filch_frame *frame) {
  filch_frame *cursor = filch_frame_hold(lane, frame, filch_split_offered);
  filch_frame *none = NULL;
  /* Releases the frame to its taker, and comes before the look for sleepers. */
  if (!CAS(&lane->pool->offer, &none, frame, SEQ_CST, RELAXED)) {
    filch_frame_let_go(lane, frame);
    return NULL;
  }
  filch_supply(lane->pool, FILCH_DEMAND_PIECE);
  return cursor;
}

/* The taker is about to finish too, as a rule, and a join's look at its lane would delay it. */
static void linger(const struct filch_lane *lane, const filch_frame *frame) {
  if (filch_idle_spin_style(lane->pool) != FILCH_SPIN_PAUSING) return;
  for (int i = 0; i < LINGER_PAUSES && LOAD(&frame->state, RELAXED) != FILCH_DONE; i++) {
    filch_cpu_relax();
  }
}

bool filch_offer_join(struct filch_lane *lane, filch_frame *frame) {
  filch_frame *offered = frame;
  RACE_POINT("offer join");
  /* A taker puts its lane in the state, which usually spares a look at the slot. */
  if (LOAD(&frame->state, RELAXED) == FILCH_STOLEN &&
      CAS(&lane->pool->offer, &offered, NULL, RELAXED, RELAXED)) {
    filch_frame_let_go(lane, frame);
    return false;
  }
  if (LOAD(&frame->state, RELAXED) != FILCH_DONE) linger(lane, frame);
  filch_frame_joined(frame);
  lane->frames.hint = frame;
  return true;
}

/*
 * Untested order (offer, state): they matter only for an offer newer than the one sighted, and for
 * a lane that is new to the joiner.
 */
bool filch_take_offer(struct filch_worker *worker, struct filch_work *work) {
  filch_pool *pool = worker->lane.pool;
  filch_frame *frame = LOAD(&pool->offer, RELAXED);
  if (!frame) return false;
  __builtin_prefetch(frame);
  __builtin_prefetch(&frame->state, 1);
  if (!CAS(&pool->offer, &frame, NULL, ACQUIRE, RELAXED)) return false; /* from filch_offer_make */
  RACE_POINT("offer taken");
  STORE(&frame->state, (uintptr_t)&worker->lane | FILCH_STOLEN, RELEASE); /* to the joiner */
  COUNT(&worker->steals);
  worker->took_offer = true;
  *work = (struct filch_work){FILCH_WORK_FORK, filch_job_of_fork(filch_split_offered, frame)};
  return true;
}
