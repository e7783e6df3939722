/* The slow path of a join: taking a frame back, or helping and waiting until its thief is done. */
#include "runtime/fork/owner_fence.h"
#include "runtime/fork/publish.h"
#include "runtime/fork/steal.h"
#include "runtime/pool/idle.h"
#include "runtime/pool/wait.h"

/* How far a joiner follows thieves that are themselves waiting, between sleeps. */
#define MOST_HOPS 8

static bool is_done(filch_frame *frame) {
  return LOAD(&frame->state, SEQ_CST) == FILCH_DONE; /* from filch_run_stolen */
}

/* NULL until the thief has said who it is, and once it is done. */
static struct filch_lane *thief_of(filch_frame *frame) {
  uintptr_t state = LOAD(&frame->state, ACQUIRE); /* from the thief's claim */
  if (filch_stage_of(state) != FILCH_STOLEN) return NULL;
  return (struct filch_lane *)(state & ~FILCH_STAGE_BITS);
}

static bool steal_from_thieves(struct filch_lane *lane, filch_frame *frame, bool insist,
                               struct filch_job *fork) {
  struct filch_lane *victim = thief_of(frame);
  if (!victim) return false;
  STORE(&lane->waits_for, victim, RELEASE); /* to the load below, in other joiners */
  for (int hops = 0; victim && victim != lane && hops < MOST_HOPS; hops++) {
    if (filch_steal_fork(lane, victim, frame, insist, fork)) return true;
    victim = LOAD(&victim->waits_for, ACQUIRE); /* from the store above, in that joiner */
  }
  return false;
}

struct joiner {
  struct filch_lane *lane;
  filch_frame *frame;
  bool is_sleeper; /* it has said which frame it sleeps on */
  bool stole;
  struct filch_job fork;
};

static bool poll_thieves(void *context, struct filch_spin *spin) {
  struct joiner *joiner = context;
  if (is_done(joiner->frame)) return true;
  bool insist = filch_spin_elapsed(spin) >= FILCH_STEAL_PATIENCE;
  joiner->stole = filch_spin_may_probe(spin) &&
                  steal_from_thieves(joiner->lane, joiner->frame, insist, &joiner->fork);
  return joiner->stole;
}

static bool steal_from_helpers(struct filch_lane *lane, filch_frame *frame,
                               struct filch_job *fork) {
  const struct filch_lane *thief = thief_of(frame);
  const struct filch_subset *lanes = FILCH_EVERYONE;
  struct filch_subset helpers;
  if (thief) {
    helpers = filch_subset_copy(&thief->helpers); /* against enrol_as_helper */
    filch_subset_add(&helpers, thief->seat.index);
    lanes = &helpers;
  }
  filch_ask_lanes(lane->pool, lanes, lane);
  return filch_steal_among(lane, lanes, frame, true, fork);
}

/* The thief's finish ends the sleep, and so does the publication of any descendant. */
static bool has_news(void *context) {
  struct joiner *joiner = context;
  if (joiner->is_sleeper)
    return true; /* it has been woken, and polling is cheaper than this look */
  joiner->is_sleeper = true;
  /* Against the loads in filch_run_stolen and wake_joiners_above. */
  STORE(&joiner->lane->sleeps_on, joiner->frame, SEQ_CST);
  FETCH_ADD(&joiner->lane->pool->sleeping_joiners, 1, SEQ_CST);
  joiner->stole =
      !is_done(joiner->frame) && steal_from_helpers(joiner->lane, joiner->frame, &joiner->fork);
  RACE_POINT("join sleep");
  return joiner->stole || is_done(joiner->frame);
}

static void await_thief(struct filch_lane *lane, filch_frame *frame) {
  /* What is run meanwhile finds its cursor by looking for the first free frame. */
  STORE(&frame->run, filch_frame_placeholder, RELAXED);
  while (!is_done(frame)) {
    struct joiner joiner = {.lane = lane, .frame = frame};
    filch_wait(&(struct filch_wait){.poll = poll_thieves,
                                    .is_ready = has_news,
                                    .arg = &joiner,
                                    .gate = &lane->news,
                                    .timeout_ns = FILCH_FOREVER,
                                    .joins_in = lane->pool});
    if (joiner.is_sleeper) {
      FETCH_SUB(&lane->pool->sleeping_joiners, 1, RELAXED);
      STORE(&lane->sleeps_on, NULL, RELAXED);
    }
    STORE(&lane->waits_for, NULL, RELAXED);
    if (joiner.stole) filch_help_with_stolen(lane, joiner.fork, filch_frames_advance(frame));
  }
  STORE(&frame->run, NULL, RELAXED);
}

/*
 * Undoes what a rescuer has begun, unless it has claimed the frame.
 * Untested order (watch): the model never delays a store past a rescuer's to the same word.
 */
static enum filch_frame_stage revoke_marks(filch_frame *frame) {
  /* Watch, then state. If this wipes out a rescuer's redirection, it also sees that one's mark. */
  filch_signal *home = filch_frame_home(frame);
  if (LOAD(&frame->watch, RELAXED) != home) STORE(&frame->watch, home, SEQ_CST);
  RACE_POINT("join revoke");
  uintptr_t state = LOAD(&frame->state, SEQ_CST);
  while (filch_stage_of(state) == FILCH_MARKED || filch_stage_of(state) == FILCH_FENCED) {
    if (CAS(&frame->state, &state, FILCH_LATENT, SEQ_CST, SEQ_CST)) return FILCH_LATENT;
  }
  return filch_stage_of(state);
}

/* Untested order (state): it only spares a barrier, since a claim reads `run` again. */
bool filch_frame_joined(filch_frame *frame) {
  if (!filch_chunk_of(frame)) return false;
  filch_fence_own_frame(frame);
  struct filch_lane *lane = filch_chunk_of(frame)->lane;
  enum filch_frame_stage stage = revoke_marks(frame);
  if (stage == FILCH_LATENT) {
    filch_lane_publish(lane, frame);
    return false;
  }
  /* Newer frames have all been joined, so the bottom of the deque can only be this one. */
  struct filch_job fork;
  bool stolen = stage != FILCH_PUBLISHED || !filch_deque_pop(&lane->forks, &fork);
  if (stolen) await_thief(lane, frame);
  STORE(&frame->state, FILCH_LATENT, RELEASE); /* to the next mark, with the cleared `run` */
  STORE(&lane->boundary, frame, RELEASE);      /* to rescuers */
  return stolen;
}
