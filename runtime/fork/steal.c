#include "runtime/fork/steal.h"

#include "runtime/fork/ancestry.h"
#include "runtime/fork/forced_steal.h"
#include "runtime/fork/owner_fence.h"
#include "runtime/fork/publish.h"
#include "runtime/rcu/rcu.h"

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
  if (filch_lane_is_asked(victim)) return filch_rescue(thief, victim, ancestor, insist, fork);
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
  COUNT(&thief->steals);
  return true;
}

bool filch_steal_looks_possible(struct filch_lane *victim, bool insist) {
  if (!filch_deque_is_empty(&victim->forks)) return true;
  if (!filch_lane_is_asked(victim)) {
    filch_lane_raise_attention(victim);
    return false;
  }
  filch_rcu_enter();
  const filch_frame *latent = filch_rescue_candidate(victim);
  bool may_rescue =
      latent && (insist || filch_stage_of(LOAD(&latent->state, RELAXED)) == FILCH_FENCED);
  filch_rcu_leave();
  return may_rescue;
}

/*
 * Tells whoever waits for an ancestor where to look. A sleeper says so and then reads `helpers`;
 * this comes before the lane's first fork, which looks for sleepers.
 */
static void enrol_as_helper(const struct filch_lane *lane, const filch_frame *frame) {
  for (const filch_frame *parent; (parent = LOAD(&frame->parent, RELAXED)); frame = parent) {
    if (!filch_chunk_of(parent)) { /* a group's root, which is the last */
      filch_subset_enrol(&filch_root_of(parent)->helpers, lane->seat.index);
      return;
    }
    filch_subset_enrol(&filch_chunk_of(frame)->lane->helpers,
                       lane->seat.index); /* the parent's thief */
  }
}

static void run_in_own_context(struct filch_lane *lane, struct filch_job fork,
                               filch_frame *cursor) {
  filch_frame *frame = fork.arg;
  const struct filch_context *context = frame->context;
  const struct filch_context *lanes_context = LOAD(&lane->context, RELAXED);
  struct filch_outer_context outer = filch_context_enter(context, lane);
  STORE(&lane->context, context, RELEASE); /* to rescuers */
  filch_float_state_set(frame->has_default_float_mode ? FILCH_DEFAULT_FLOAT_MODE
                                                      : context->float_mode);
  filch_run_of_job(fork)(frame->payload, cursor);
  STORE(&lane->context, lanes_context, RELEASE);
  filch_context_leave(outer);
}

void filch_run_stolen(struct filch_lane *lane, struct filch_job fork, filch_frame *cursor) {
  filch_frame *frame = fork.arg;
  struct filch_lane *owner = filch_chunk_of(frame)->lane;
  filch_frame *outer_scope = LOAD(&lane->scope, RELAXED);
  if (!outer_scope) filch_subset_clear(&lane->helpers);
  enrol_as_helper(lane, frame);
  STORE(&lane->scope, frame, RELEASE); /* to rescuers */
  /*
   * The first fork under this frame must wake its ancestors' joiners, who may have slept
   * already.
   */
  filch_lane_raise_attention(lane);
  run_in_own_context(lane, fork, cursor);
  STORE(&lane->scope, outer_scope, RELEASE); /* to rescuers */

  /* The last access to the frame. It releases the result, and is ordered against `sleeps_on`. */
  STORE(&frame->state, FILCH_DONE, SEQ_CST);
  RACE_POINT("stolen done");
  if (LOAD(&owner->sleeps_on, SEQ_CST) == frame) filch_gate_open(&owner->news);
}

bool filch_lane_holds_forks(struct filch_lane *lane) {
  filch_rcu_enter();
  /* Frames move from latent to published, so look in that order. */
  bool latent = filch_rescue_candidate(lane);
  filch_rcu_leave();
  return latent || !filch_deque_is_empty(&lane->forks);
}

static void ask_listed_lanes(struct filch_arena *arena, const struct filch_subset *lanes,
                             const struct filch_lane *own) {
  bool asked = false;
  struct filch_roster_walk walk = filch_roster_walk_among(&arena->lanes, lanes);
  for (struct filch_lane *lane; (lane = filch_roster_next(&walk));) {
    filch_lane_raise_attention(lane);
    asked |= lane != own;
  }
  /* A fork writes its frame and then reads attention, with no fence of its own. */
  if (asked) filch_fence_owners(arena);
}

/* Their attention is raised, so the next fork lists them again. */
static void dismiss_empty_lanes(struct filch_arena *arena, const struct filch_subset *lanes) {
  struct filch_roster_walk walk = filch_roster_walk_among(&arena->lanes, lanes);
  for (struct filch_lane *lane; (lane = filch_roster_next(&walk));) {
    if (filch_lane_holds_forks(lane) || !filch_deque_is_empty(&lane->spawns)) continue;
    RACE_POINT("lane dismiss");
    filch_roster_dismiss(lane->seat);
  }
}

/*
 * Without pruning, each sleep would visit every busy thread, and a job would cost their square.
 * Untested order (is_being_pruned): one pruner's dismissals must precede the next one's doubts, and
 * the model never reorders updates of one word.
 */
void filch_ask_lanes(struct filch_arena *arena, const struct filch_subset *lanes,
                     const struct filch_lane *own) {
  if (!filch_roster_any_flagged(&arena->lanes)) return;
  bool prunes = filch_spin_try_lock(&arena->prune_lock);
  if (prunes) filch_roster_doubt(&arena->lanes, lanes);
  ask_listed_lanes(arena, lanes, own);
  if (prunes) dismiss_empty_lanes(arena, lanes);
  if (prunes) filch_spin_unlock(&arena->prune_lock);
}
