/* The slow path of a join: taking a frame back, or helping and waiting until its thief is done. */
#include "runtime/fork/joiner.h"
#include "runtime/fork/owner_fence.h"
#include "runtime/fork/publish.h"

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
  /* Watch, then state. If this wipes out a forcing thief's redirection, it also sees that one's
   * mark. */
  filch_signal *home = filch_frame_home(frame);
  if (LOAD(&frame->signal, RELAXED) != home) STORE(&frame->signal, home, SEQ_CST);
  RACE_POINT("join revoke");
  uintptr_t state = LOAD(&frame->state, SEQ_CST);
  while (filch_stage_of(state) == FILCH_MARKED || filch_stage_of(state) == FILCH_FENCED) {
    if (CAS(&frame->state, &state, FILCH_PRIVATE, SEQ_CST, SEQ_CST)) return FILCH_PRIVATE;
  }
  return filch_stage_of(state);
}

bool filch_frame_joined(filch_frame *frame) {
  if (!filch_chunk_of(frame)) return false;
  const filch_frame *above = filch_frame_above(frame);
  if (above) filch_check_nesting(above);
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
  if (stolen) await_thief(slot, frame);
  STORE(&frame->state, FILCH_PRIVATE, RELEASE); /* to the next mark, with the cleared `run` */
  STORE(&slot->boundary, frame, RELEASE);       /* to forcing thieves */
  return stolen;
}
