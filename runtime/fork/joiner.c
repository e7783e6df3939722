#include "runtime/fork/joiner.h"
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
  /* Against those who enrol as helpers and then fork. */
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
  if (joiner->is_sleeper)
    return true; /* it has been woken, and polling is cheaper than this look */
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
  filch_frame *frame = joiner->frame;
  filch_float_state own = filch_float_state_get();
  filch_run_stolen(slot, joiner->fork,
                   filch_chunk_of(frame) ? filch_frames_advance(frame) : filch_slot_cursor(slot));
  filch_float_state_set(own);
}
