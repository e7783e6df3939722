#include "runtime/fork/steal.h"

#include <assert.h>

#include "runtime/fork/owner_fence.h"
#include "runtime/rcu/rcu.h"

static enum filch_take claim_published(struct filch_slot *thief, struct filch_slot *victim,
                                       const struct filch_deque_peek *peek,
                                       const filch_frame *ancestor, struct filch_job *fork) {
  filch_frame *frame = peek->job.arg;
  if (ancestor && !filch_ancestry_includes(frame, ancestor)) {
    return filch_deque_still_holds(&victim->forks, peek) ? FILCH_TAKE_EMPTY : FILCH_TAKE_LOST;
  }
  if (!filch_deque_claim(&victim->forks, peek)) return FILCH_TAKE_LOST;
  RACE_POINT("steal");
  assert(LOAD(&frame->state, RELAXED) == FILCH_PUBLISHED);
  STORE(&frame->state, (uintptr_t)thief | FILCH_STOLEN, RELEASE); /* the slot, to thief_of */
  *fork = peek->job;
  return FILCH_TAKE_JOB;
}

/* Raises the steal request. True if it was up already, so that the owner has yet to answer. */
static bool had_request(struct filch_slot *victim) {
  if (filch_slot_has_request(victim)) return true;
  filch_slot_request_steal(victim);
  return false;
}

static enum filch_take try_steal(struct filch_slot *thief, struct filch_slot *victim,
                                 const filch_frame *ancestor, bool may_force,
                                 struct filch_job *fork) {
  struct filch_deque_peek peek;
  enum filch_take seen = filch_deque_peek(&victim->forks, &peek);
  if (seen == FILCH_TAKE_JOB) return claim_published(thief, victim, &peek, ancestor, fork);
  if (seen == FILCH_TAKE_LOST) return seen;
  if (!had_request(victim)) return FILCH_TAKE_EMPTY;
  return filch_force_steal(thief, victim, ancestor, may_force, fork);
}

bool filch_steal_fork(struct filch_slot *thief, struct filch_slot *victim,
                      const filch_frame *ancestor, bool may_force, struct filch_job *fork) {
  enum filch_take outcome;
  do {
    filch_rcu_enter();
    outcome = try_steal(thief, victim, ancestor, may_force, fork);
    filch_rcu_leave();
  } while (outcome == FILCH_TAKE_LOST);
  if (outcome != FILCH_TAKE_JOB) return false;
  COUNT(&thief->steals);
  return true;
}

bool filch_steal_looks_possible(struct filch_slot *victim, bool may_force) {
  if (!filch_deque_is_empty(&victim->forks)) return true;
  if (!had_request(victim)) return false;
  filch_rcu_enter();
  const filch_frame *private = filch_oldest_private_fork(victim);
  bool is_forceable =
      private && (may_force || filch_stage_of(LOAD(&private->state, RELAXED)) == FILCH_FENCED);
  filch_rcu_leave();
  return is_forceable;
}

/*
 * Tells the joiners of `frame`'s ancestors to look in this slot. A joiner counts itself asleep and
 * then reads `helpers`; this thread enrols, and at its first fork reads `sleeping_joiners`.
 */
static void enrol_as_helper(const struct filch_slot *slot, const filch_frame *frame) {
  for (const filch_frame *parent; (parent = LOAD(&frame->parent, RELAXED)); frame = parent) {
    if (!filch_chunk_of(parent)) { /* a group's root, which is the last */
      filch_bitset_enrol(&filch_root_of(parent)->helpers, slot->bit.index);
      return;
    }
    /* The owner of `frame` is the thief of `parent`. */
    filch_bitset_enrol(&filch_chunk_of(frame)->slot->helpers, slot->bit.index);
  }
}

/* The stores to `stolen_frame` and `context` release what they point to, to a forced claim. */
void filch_run_stolen(struct filch_slot *slot, struct filch_job fork, filch_frame *cursor) {
  filch_frame *frame = fork.arg;
  struct filch_slot *owner = filch_chunk_of(frame)->slot;
  filch_frame *outer_frame = LOAD(&slot->stolen_frame, RELAXED);
  if (!outer_frame) filch_bitset_clear(&slot->helpers);
  enrol_as_helper(slot, frame);
  STORE(&slot->stolen_frame, frame, RELEASE);
  filch_slot_request_steal(slot); /* so that the first fork wakes its ancestors' sleeping joiners */

  const struct filch_context *context = frame->context;
  const struct filch_context *slots_context = LOAD(&slot->context, RELAXED);
  struct filch_outer_context outer = filch_context_enter(context, slot);
  STORE(&slot->context, context, RELEASE);
  filch_float_state_set(frame->has_default_float_mode ? FILCH_DEFAULT_FLOAT_MODE
                                                      : context->float_mode);
  ((filch_frame_fn *)(void (*)(void))fork.fn)(frame->payload, cursor);
  STORE(&slot->context, slots_context, RELEASE);
  filch_context_leave(outer);
  STORE(&slot->stolen_frame, outer_frame, RELEASE);

  /* The last access to the frame. filch_joiner_has_news writes `sleeps_on`, then reads `state`. */
  STORE(&frame->state, FILCH_DONE, SEQ_CST);
  RACE_POINT("stolen done");
  if (LOAD(&owner->sleeps_on, SEQ_CST) == frame) filch_eventcount_notify(&owner->news);
}

bool filch_slot_holds_forks(struct filch_slot *slot) {
  filch_rcu_enter();
  /* Frames move from private to published, so look in that order. */
  bool private = filch_oldest_private_fork(slot);
  filch_rcu_leave();
  return private || !filch_deque_is_empty(&slot->forks);
}

/* Their steal requests are raised, so their next forks set their bits again. */
static void clear_empty_slots(struct filch_arena *arena, const struct filch_bitset *slots) {
  struct filch_bitmap_walk walk = filch_bitmap_walk_among(&arena->slots, slots);
  for (struct filch_slot *slot; (slot = filch_bitmap_next(&walk));) {
    if (filch_slot_holds_forks(slot) || !filch_deque_is_empty(&slot->spawns)) continue;
    RACE_POINT("slot unlist");
    filch_bitmap_finish_clear(slot->bit);
  }
}

/* Without pruning, each sleep would visit every busy thread, and a job would cost their square. */
void filch_request_steals(struct filch_arena *arena, const struct filch_bitset *slots,
                          const struct filch_slot *own) {
  if (!filch_bitmap_any_set(&arena->slots)) return;
  bool prunes = filch_spin_try_lock(&arena->prune_lock);
  if (prunes) filch_bitmap_begin_clear(&arena->slots, slots);
  bool asked = false;
  struct filch_bitmap_walk walk = filch_bitmap_walk_among(&arena->slots, slots);
  for (struct filch_slot *slot; (slot = filch_bitmap_next(&walk));) {
    filch_slot_request_steal(slot);
    asked |= slot != own;
  }
  /* A fork writes its frame and then reads the steal request, with no fence of its own. */
  if (asked) filch_fence_owners(arena);
  if (!prunes) return;
  clear_empty_slots(arena, slots);
  filch_spin_unlock(&arena->prune_lock);
}
