#include "runtime/fork/publish.h"

#include <assert.h>

#include "runtime/fork/owner_fence.h"

/* Bounds what one answer costs. Thieves that want more ask again. */
#define MAX_PER_ANSWER CAPACITY(64, 2)

/* False if the deque has no memory to grow. The frame then stays private, for a forcing thief. */
static bool publish_frame(struct filch_slot *slot, filch_frame *frame) {
  uintptr_t state = LOAD(&frame->state, RELAXED);
  do {
    if (filch_stage_of(state) >= FILCH_PUBLISHED) return true; /* a forced steal has it */
  } while (!CAS(&frame->state, &state, FILCH_PUBLISHED, SEQ_CST, RELAXED)); /* against claim */

  STORE(&frame->signal, &filch_always_raised, RELAXED);
  filch_ancestry_record(frame, LOAD(&slot->stolen_frame, RELAXED), LOAD(&slot->context, RELAXED));
  RACE_POINT("publish");
  if (filch_deque_push(&slot->forks, filch_job_of_fork(LOAD(&frame->run, RELAXED), frame))) {
    return true;
  }
  STORE(&frame->state, FILCH_PRIVATE, SEQ_CST); /* to the next forcing thief's mark */
  return false;
}

/* A joiner can help with any descendant of the frame that it sleeps on. */
static void wake_joiners_above(struct filch_slot *slot) {
  /* Both seq_cst loads follow the push; filch_joiner_has_news writes these and then steals. */
  if (!LOAD(&slot->arena->sleeping_joiners, SEQ_CST)) return;
  for (filch_frame *frame = LOAD(&slot->stolen_frame, RELAXED); frame;
       frame = LOAD(&frame->parent, RELAXED)) {
    if (!filch_chunk_of(frame)) { /* a group's root, which is the last */
      filch_eventcount_notify(&filch_root_of(frame)->news);
      return;
    }
    struct filch_slot *owner = filch_chunk_of(frame)->slot;
    if (LOAD(&owner->sleeps_on, SEQ_CST) == frame) filch_eventcount_notify(&owner->news);
  }
}

void filch_slot_publish(struct filch_slot *slot, filch_frame *end) {
  if (!filch_slot_has_request(slot)) return;
  filch_frame *frame = LOAD(&slot->boundary, RELAXED);
  if (filch_frame_height(frame) >= filch_frame_height(end)) return;
  size_t count = filch_frame_height(end) - filch_frame_height(frame);

  slot->may_have_grown = true;
  filch_slot_clear_request(slot); /* a sleeper whose request this wipes out is woken below */
  count = count < 2 * (size_t)MAX_PER_ANSWER ? (count + 1) / 2 : MAX_PER_ANSWER;
  for (; count > 0 && publish_frame(slot, frame); count--) {
    frame = filch_frame_above(frame);
    assert(frame);                          /* it is not above `end` */
    STORE(&slot->boundary, frame, RELEASE); /* to forcing thieves, who then see the deque */
  }
  filch_slot_advertise(slot);
  slot->arena->on_work(slot->pool);
  wake_joiners_above(slot);
}

bool filch_slot_publish_rest(struct filch_slot *slot, filch_frame *cursor) {
  if (!filch_chunk_of(cursor)) return false;
  for (filch_frame *boundary; (boundary = LOAD(&slot->boundary, RELAXED)) != cursor;) {
    filch_slot_request_steal(slot);
    filch_slot_publish(slot, cursor);
    if (LOAD(&slot->boundary, RELAXED) == boundary) return false;
  }
  return true;
}

filch_frame *filch_frame_forked(filch_frame *frame) {
  if (!filch_chunk_of(frame)) return frame;
  filch_fence_own_frame(frame);
  filch_frame *cursor = filch_frames_advance(frame);
  filch_slot_publish(filch_chunk_of(frame)->slot, filch_chunk_of(cursor) ? cursor : frame);
  return cursor;
}
