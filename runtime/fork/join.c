#include "runtime/fork/join.h"

#include <assert.h>

#include "runtime/fork/owner_fence.h"
#include "runtime/fork/publish.h"
#include "runtime/fork/steal.h"

/* How far a joiner follows thieves that are themselves waiting, between sleeps. */
#define MAX_HOPS 8

/* NULL until the thief has said who it is, and once it is done. */
static struct filch_slot *thief_of(filch_frame *frame) {
  uintptr_t state = LOAD(&frame->state, ACQUIRE); /* from the thief's claim */
  if (filch_stage_of(state) != FILCH_STOLEN) return NULL;
  return (struct filch_slot *)(state & ~FILCH_STAGE_BITS);
}

static bool steal_from_thieves(struct filch_slot *slot, filch_frame *frame, bool may_force,
                               struct filch_job *fork) {
  struct filch_slot *victim = thief_of(frame);
  if (!victim) return false;
  STORE(&slot->waits_for, victim, RELEASE); /* to the load below, in other joiners */
  for (int hops = 0; victim && victim != slot && hops < MAX_HOPS; hops++) {
    if (filch_steal_fork(slot, victim, frame, may_force, fork)) return true;
    victim = LOAD(&victim->waits_for, ACQUIRE); /* from the store above, in that joiner */
  }
  return false;
}

static bool steal_among(struct filch_slot *thief, const struct filch_bitset *slots,
                        const filch_frame *ancestor, bool may_force, struct filch_job *fork) {
  struct filch_bitmap_walk walk = filch_bitmap_walk_among(&thief->arena->slots, slots);
  for (struct filch_slot *victim; (victim = filch_bitmap_next(&walk));) {
    if (victim != thief && filch_steal_fork(thief, victim, ancestor, may_force, fork)) return true;
  }
  return false;
}

/* The slots that may hold descendants of the frame, copied into `copy`; or FILCH_EVERYONE. */
static const struct filch_bitset *helpers_of(filch_frame *frame, struct filch_bitset *copy) {
  const struct filch_slot *thief = thief_of(frame);
  if (!thief && filch_chunk_of(frame)) return FILCH_EVERYONE;
  /* Seq_cst, against enrol_as_helper. */
  *copy = filch_bitset_copy(thief ? &thief->helpers : &filch_root_of(frame)->helpers);
  if (thief) filch_bitset_add(copy, thief->bit.index);
  return copy;
}

bool filch_joiner_poll(void *context, struct filch_spin *spin) {
  struct filch_joiner *joiner = context;
  struct filch_slot *slot = joiner->slot;
  filch_frame *frame = joiner->frame;
  bool may_probe = filch_spin_may_probe(spin);
  if (joiner->is_over(frame, may_probe)) return true;
  if (!may_probe || !joiner->may_steal) return false;
  bool may_force = filch_spin_elapsed(spin) >= FILCH_STEAL_PATIENCE;
  struct filch_bitset copy;
  joiner->stole = filch_chunk_of(frame) ? steal_from_thieves(slot, frame, may_force, &joiner->fork)
                                        : steal_among(slot, helpers_of(frame, &copy), frame,
                                                      may_force, &joiner->fork);
  return joiner->stole;
}

/* Whatever makes `is_over` true ends the sleep, and so does the publication of any descendant. */
bool filch_joiner_has_news(void *context) {
  struct filch_joiner *joiner = context;
  if (joiner->is_sleeper) return true; /* it was woken; polling again is cheaper than this look */
  joiner->is_sleeper = true;
  struct filch_slot *slot = joiner->slot;
  filch_frame *frame = joiner->frame;
  /* Against the loads in filch_run_stolen and wake_joiners_above. */
  STORE(&slot->sleeps_on, frame, SEQ_CST);
  FETCH_ADD(&slot->arena->sleeping_joiners, 1, SEQ_CST);
  if (joiner->may_steal && !joiner->is_over(frame, false)) {
    struct filch_bitset copy;
    const struct filch_bitset *helpers = helpers_of(frame, &copy);
    filch_request_steals(slot->arena, helpers, slot);
    joiner->stole = steal_among(slot, helpers, frame, true, &joiner->fork);
  }
  RACE_POINT("join sleep");
  return joiner->stole || joiner->is_over(frame, true);
}

void filch_help_or_wait(struct filch_joiner *joiner) {
  struct filch_slot *slot = joiner->slot;
  slot->arena->wait(joiner);
  if (joiner->is_sleeper) {
    FETCH_SUB(&slot->arena->sleeping_joiners, 1, RELAXED);
    STORE(&slot->sleeps_on, NULL, RELAXED);
  }
  STORE(&slot->waits_for, NULL, RELAXED);
  if (!joiner->stole) return;
  assert(joiner->may_steal);
  filch_frame *frame = joiner->frame;
  filch_float_state own = filch_float_state_get();
  filch_run_stolen(slot, joiner->fork,
                   filch_chunk_of(frame) ? filch_frames_advance(frame) : filch_slot_cursor(slot));
  filch_float_state_set(own);
}

static bool is_done(filch_frame *frame, bool looks_closely) {
  (void)looks_closely;
  return LOAD(&frame->state, SEQ_CST) == FILCH_DONE; /* from filch_run_stolen */
}

static void await_thief(struct filch_slot *slot, filch_frame *frame) {
  /* What is run meanwhile finds its cursor by looking for the first free frame. */
  STORE(&frame->run, filch_frame_placeholder, RELAXED);
  while (!is_done(frame, true)) {
    filch_help_or_wait(&(struct filch_joiner){
        .slot = slot, .frame = frame, .news = &slot->news, .is_over = is_done, .may_steal = true});
  }
  STORE(&frame->run, NULL, RELAXED);
}

/* Undoes what a forcing thief has begun, unless it has claimed the frame. */
static enum filch_frame_stage revoke_marks(filch_frame *frame) {
  /* `signal`, then `state`: if this wipes out fence_frames' redirection, it sees the mark too. */
  filch_signal *usual = filch_frame_usual_signal(frame);
  if (LOAD(&frame->signal, RELAXED) != usual) STORE(&frame->signal, usual, SEQ_CST);
  RACE_POINT("join revoke");
  uintptr_t state = LOAD(&frame->state, SEQ_CST);
  while (filch_stage_of(state) == FILCH_MARKED || filch_stage_of(state) == FILCH_FENCED) {
    if (CAS(&frame->state, &state, FILCH_PRIVATE, SEQ_CST, SEQ_CST)) return FILCH_PRIVATE;
  }
  return filch_stage_of(state);
}

bool filch_frame_joined(filch_frame *frame) {
  if (!filch_chunk_of(frame)) return false;
  filch_fence_own_frame(frame);
  struct filch_slot *slot = filch_chunk_of(frame)->slot;
  enum filch_frame_stage stage = revoke_marks(frame);
  if (stage == FILCH_PRIVATE) {
    filch_slot_publish(slot, frame);
    return false;
  }
  /* Newer frames have all been joined, so the bottom of the deque can only be this one. */
  struct filch_job fork;
  bool stolen = stage != FILCH_PUBLISHED || !filch_deque_pop(&slot->forks, &fork);
  assert(stolen || fork.arg == frame);
  if (stolen) await_thief(slot, frame);
  STORE(&frame->state, FILCH_PRIVATE, RELEASE); /* to the next mark, with the cleared `run` */
  STORE(&slot->boundary, frame, RELEASE);       /* to forcing thieves */
  return stolen;
}
