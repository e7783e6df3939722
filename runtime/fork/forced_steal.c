/*
 * Taking private frames from an owner that is blocked or computing. Accesses to `state` and
 * `signal` are seq_cst, against revoke_marks and publish_frame, so that all agree on who got a
 * frame first.
 */
#include <assert.h>

#include "runtime/fork/owner_fence.h"
#include "runtime/fork/publish.h"
#include "runtime/fork/steal.h"

/* How many frames share the cost of one barrier. */
#define BATCH CAPACITY(64, 2)

static uintptr_t with_stage(uintptr_t state, enum filch_frame_stage stage) {
  return (state & ~FILCH_STAGE_BITS) | stage;
}

static filch_frame *oldest_private_from(filch_frame *frame) {
  for (; frame; frame = filch_frame_above(frame)) {
    enum filch_frame_stage stage = filch_stage_of(LOAD(&frame->state, SEQ_CST));
    if (stage == FILCH_PUBLISHED) return NULL; /* the owner is answering */
    if (stage < FILCH_PUBLISHED) return LOAD(&frame->run, RELAXED) ? frame : NULL;
  }
  return NULL;
}

filch_frame *filch_oldest_private_fork(struct filch_slot *victim) {
  /* ThreadSanitizer may not see the inlined fork's release, so under it all are published. */
  if (filch_tsan_must_be_told()) return NULL;
  return oldest_private_from(LOAD(&victim->boundary, ACQUIRE)); /* from the owner, with the chunk */
}

/* Dekker's protocol with one side paying for both fences. A join clears `run` and then reads
 * `signal`. This redirects `signal`, and the claim reads `run` after the barrier. */
static void fence_frames(struct filch_slot *victim, filch_frame *oldest) {
  uintptr_t tag = FETCH_ADD(&victim->next_tag, FILCH_STAGE_BITS + 1, RELAXED);
  uintptr_t marks[BATCH];
  size_t count = 0;
  for (filch_frame *frame = oldest; frame && count < BATCH && LOAD(&frame->run, RELAXED);
       frame = filch_frame_above(frame)) {
    /* Another thief's mark serves too. `state` comes before `signal`; the join does the reverse. */
    uintptr_t state = FILCH_PRIVATE;
    uintptr_t mark = with_stage(tag, FILCH_MARKED);
    marks[count++] = CAS(&frame->state, &state, mark, SEQ_CST, SEQ_CST) ? mark : state;
    STORE(&frame->signal, &filch_always_raised, SEQ_CST);
  }
  RACE_POINT("forced steal mark");
  filch_fence_owners(victim->arena);

  filch_frame *frame = oldest;
  for (size_t i = 0; frame && i < count; i++, frame = filch_frame_above(frame)) {
    if (filch_stage_of(marks[i]) != FILCH_MARKED) continue;
    CAS(&frame->state, &marks[i], with_stage(marks[i], FILCH_FENCED), SEQ_CST, RELAXED);
  }
}

/* A join would change `state`, so if the compare-and-swap succeeds, all that was read holds. */
static enum filch_take claim(struct filch_slot *thief, struct filch_slot *victim,
                             filch_frame *frame, uintptr_t state, const filch_frame *ancestor,
                             struct filch_job *fork) {
  assert(filch_stage_of(state) == FILCH_FENCED);
  filch_frame_fn *run = LOAD(&frame->run, ACQUIRE);                 /* from filch_frame_fork */
  filch_frame *stolen_frame = LOAD(&victim->stolen_frame, ACQUIRE); /* from filch_run_stolen */
  filch_frame *boundary = LOAD(&victim->boundary, ACQUIRE);         /* from filch_slot_publish */
  const struct filch_context *context = LOAD(&victim->context, ACQUIRE); /* from the job's start */
  /* Frames leave oldest first, so that a joiner's own deque is empty by the time it helps. */
  if (!run || oldest_private_from(boundary) != frame || !filch_deque_is_empty(&victim->forks)) {
    return FILCH_TAKE_LOST;
  }
  if (ancestor && !filch_ancestry_includes(stolen_frame, ancestor)) {
    return LOAD(&frame->state, SEQ_CST) == state ? FILCH_TAKE_EMPTY : FILCH_TAKE_LOST;
  }
  RACE_POINT("forced steal claim");
  if (!CAS(&frame->state, &state, (uintptr_t)thief | FILCH_STOLEN, SEQ_CST, RELAXED)) {
    return FILCH_TAKE_LOST;
  }
  filch_ancestry_record(frame, stolen_frame, context);
  filch_frame *above = filch_frame_above(frame);
  if (above) CAS(&victim->boundary, &boundary, above, RELEASE, RELAXED); /* to the next claim */
  *fork = filch_job_of_fork(run, frame);
  return FILCH_TAKE_JOB;
}

enum filch_take filch_force_steal(struct filch_slot *thief, struct filch_slot *victim,
                                  const filch_frame *ancestor, bool may_fence,
                                  struct filch_job *fork) {
  filch_frame *frame = filch_oldest_private_fork(victim);
  if (!frame) return filch_deque_is_empty(&victim->forks) ? FILCH_TAKE_EMPTY : FILCH_TAKE_LOST;
  uintptr_t state = LOAD(&frame->state, SEQ_CST); /* from fence_frames, and so after its barrier */
  if (filch_stage_of(state) == FILCH_FENCED) {
    return claim(thief, victim, frame, state, ancestor, fork);
  }
  if (!may_fence) return FILCH_TAKE_EMPTY;
  /* Acquires from filch_run_stolen. */
  if (ancestor && !filch_ancestry_includes(LOAD(&victim->stolen_frame, ACQUIRE), ancestor)) {
    return FILCH_TAKE_EMPTY;
  }
  fence_frames(victim, frame);
  return FILCH_TAKE_LOST;
}
