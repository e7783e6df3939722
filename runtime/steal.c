#include "runtime/steal.h"

#include "runtime/ancestry.h"
#include "runtime/os/barrier.h"
#include "runtime/pool.h"
#include "runtime/publish.h"
#include "runtime/rcu.h"
#include "runtime/rescue.h"

static enum filch_take claim_published(struct filch_lane *thief, struct filch_lane *victim,
                                       const struct filch_deque_peek *peek,
                                       const filch_frame *ancestor, struct filch_job *fork) {
  filch_frame *frame = peek->job.arg;
  if (ancestor && !filch_ancestry_includes(frame, ancestor)) {
    return filch_deque_still_holds(&victim->forks, peek) ? FILCH_TAKE_EMPTY : FILCH_TAKE_LOST;
  }
  if (!filch_deque_claim(&victim->forks, peek)) return FILCH_TAKE_LOST;
  RACE_POINT("steal");
  STORE(&frame->state, (uintptr_t)thief | FILCH_STOLEN, RELEASE); /* the lane, to the joiner */
  *fork = peek->job;
  return FILCH_TAKE_JOB;
}

static enum filch_take try_steal(struct filch_lane *thief, struct filch_lane *victim,
                                 const filch_frame *ancestor, bool insist, struct filch_job *fork) {
  struct filch_deque_peek peek;
  enum filch_take seen = filch_deque_peek(&victim->forks, &peek);
  if (seen == FILCH_TAKE_JOB) return claim_published(thief, victim, &peek, ancestor, fork);
  if (seen == FILCH_TAKE_LOST) return seen;
  if (LOAD(&victim->attention, SEQ_CST)) return filch_rescue(thief, victim, ancestor, insist, fork);
  filch_lane_raise_attention(victim);
  return FILCH_TAKE_EMPTY;
}

bool filch_steal_fork(struct filch_lane *thief, struct filch_lane *victim,
                      const filch_frame *ancestor, bool insist, struct filch_job *fork) {
  enum filch_take outcome;
  do {
    filch_rcu_enter();
    outcome = try_steal(thief, victim, ancestor, insist, fork);
    filch_rcu_leave();
  } while (outcome == FILCH_TAKE_LOST);
  if (outcome != FILCH_TAKE_JOB) return false;
  if (thief->worker) COUNT(&thief->worker->steals);
  return true;
}

bool filch_steal_from_any_lane(struct filch_lane *thief, const filch_frame *ancestor, bool insist,
                               struct filch_job *fork) {
  struct filch_roster_walk walk = filch_roster_walk(&thief->pool->lanes, 0);
  for (struct filch_lane *victim; (victim = filch_roster_next(&walk));) {
    if (victim != thief && filch_steal_fork(thief, victim, ancestor, insist, fork)) return true;
  }
  return false;
}

void filch_run_stolen(struct filch_lane *lane, struct filch_job fork, filch_frame *cursor) {
  filch_frame *frame = fork.arg;
  struct filch_lane *owner = frame->chunk->lane;
  filch_frame *outer_scope = LOAD(&lane->scope, RELAXED);
  STORE(&lane->scope, frame, RELEASE); /* to rescuers */
  /*
   * The first fork under this frame must wake its ancestors' joiners, who may have slept
   * already.
   */
  filch_lane_raise_attention(lane);
  filch_run_of_job(fork)(frame->payload, cursor);
  STORE(&lane->scope, outer_scope, RELEASE); /* to rescuers */

  /* The last access to the frame. It releases the result, and is ordered against `sleeps_on`. */
  STORE(&frame->state, FILCH_DONE, SEQ_CST);
  RACE_POINT("stolen done");
  if (LOAD(&owner->sleeps_on, SEQ_CST) == frame) filch_unpark(&owner->parker);
}

void filch_ask_all_lanes(filch_pool *pool, const struct filch_lane *own) {
  bool asked = false;
  struct filch_roster_walk walk = filch_roster_walk(&pool->lanes, 0);
  for (struct filch_lane *lane; (lane = filch_roster_next(&walk));) {
    if (lane == own) continue;
    filch_lane_raise_attention(lane);
    asked = true;
  }
  /* A fork writes its frame and then reads attention, with no fence of its own. */
  if (asked) filch_barrier();
}
