#include "runtime/fork/publish.h"

#include "runtime/fork/ancestry.h"
#include "runtime/fork/owner_fence.h"

/* Bounds what one answer costs. Thieves that want more ask again. */
#define MOST_PER_ANSWER CAPACITY(64, 2)

/*
 * False if the deque has no memory to grow. The frame then stays latent, for a rescuer.
 * Untested order (state): a rescuer that misses the undoing leaves the frame for now.
 */
static bool publish_frame(struct filch_lane *lane, filch_frame *frame) {
  uintptr_t state = LOAD(&frame->state, RELAXED);
  do {
    if (filch_stage_of(state) >= FILCH_PUBLISHED) return true;              /* rescued already */
  } while (!CAS(&frame->state, &state, FILCH_PUBLISHED, SEQ_CST, RELAXED)); /* against rescuers */

  STORE(&frame->watch, &filch_always_raised, RELAXED);
  filch_ancestry_record(frame, LOAD(&lane->scope, RELAXED), LOAD(&lane->context, RELAXED));
  RACE_POINT("publish");
  if (filch_deque_push(&lane->forks, filch_job_of_fork(LOAD(&frame->run, RELAXED), frame))) {
    return true;
  }
  STORE(&frame->state, FILCH_LATENT, SEQ_CST);
  return false;
}

/*
 * A joiner can help with any descendant of the frame that it sleeps on.
 * Untested order (sleeps_on): a joiner that this must see is acquired with the count.
 */
static void wake_joiners_above(struct filch_lane *lane) {
  /* Against the stores in has_news. */
  if (!LOAD(&lane->arena->sleeping_joiners, SEQ_CST)) return;
  for (filch_frame *frame = LOAD(&lane->scope, RELAXED); frame;
       frame = LOAD(&frame->parent, RELAXED)) {
    if (!filch_chunk_of(frame)) { /* a group's root, which is the last */
      filch_gate_open(&filch_root_of(frame)->news);
      return;
    }
    struct filch_lane *owner = filch_chunk_of(frame)->lane;
    if (LOAD(&owner->sleeps_on, SEQ_CST) == frame) filch_gate_open(&owner->news);
  }
}

void filch_lane_publish(struct filch_lane *lane, filch_frame *end) {
  if (!filch_lane_is_asked(lane)) return;
  filch_frame *frame = LOAD(&lane->boundary, RELAXED);
  if (filch_frame_height(frame) >= filch_frame_height(end)) return;
  size_t count = filch_frame_height(end) - filch_frame_height(frame);

  lane->may_have_grown = true;
  filch_lane_lower_attention(lane); /* a sleeper whose request this wipes out is woken below */
  count = count < 2 * (size_t)MOST_PER_ANSWER ? (count + 1) / 2 : MOST_PER_ANSWER;
  for (; count > 0 && publish_frame(lane, frame); count--) {
    frame = filch_frame_above(frame);
    STORE(&lane->boundary, frame, RELEASE); /* to rescuers, who then see the deque */
  }
  filch_lane_advertise(lane);
  lane->arena->on_work(lane->pool);
  wake_joiners_above(lane);
}

bool filch_lane_publish_rest(struct filch_lane *lane, filch_frame *cursor) {
  if (!filch_chunk_of(cursor)) return false;
  for (filch_frame *boundary; (boundary = LOAD(&lane->boundary, RELAXED)) != cursor;) {
    filch_lane_raise_attention(lane);
    filch_lane_publish(lane, cursor);
    if (LOAD(&lane->boundary, RELAXED) == boundary) return false;
  }
  return true;
}

filch_frame *filch_frame_forked(filch_frame *frame) {
  if (!filch_chunk_of(frame)) return frame;
  filch_fence_own_frame(frame);
  filch_frame *cursor = filch_frames_advance(frame);
  filch_lane_publish(filch_chunk_of(frame)->lane, filch_chunk_of(cursor) ? cursor : frame);
  return cursor;
}
