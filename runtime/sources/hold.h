/* A frame that its owner holds open without forking it. Thieves take it for a stolen one. */
#ifndef FILCH_RUNTIME_SOURCES_HOLD_H
#define FILCH_RUNTIME_SOURCES_HOLD_H

#include "runtime/fork/ancestry.h"
#include "runtime/fork/slot.h"

/*
 * `frame` is the cursor, and no frame below it is latent. Returns the next cursor.
 * Untested order (run, boundary): as for a fork and a publication, but no scenario holds a frame of
 * a new chunk.
 */
static inline filch_frame *filch_frame_hold(struct filch_lane *lane, filch_frame *frame,
                                            filch_frame_fn *run) {
  filch_ancestry_record(frame, LOAD(&lane->scope, RELAXED), LOAD(&lane->context, RELAXED));
  STORE(&frame->state, FILCH_STOLEN, RELAXED);
  STORE(&frame->run, run, RELEASE); /* to a rescuer's claim, which then fails on the state */
  filch_frame *cursor = filch_frames_advance(frame);
  if (filch_chunk_of(cursor)) STORE(&lane->boundary, cursor, RELEASE); /* to rescuers */
  return lane->frames.hint = cursor;
}

/*
 * Untested order (state, boundary): as in filch_frame_joined, but no scenario holds a frame of a
 * new chunk.
 */
static inline void filch_frame_let_go(struct filch_lane *lane, filch_frame *frame) {
  STORE(&frame->run, NULL, RELAXED);
  STORE(&frame->state, FILCH_LATENT, RELEASE); /* to the next mark, with the cleared `run` */
  STORE(&lane->boundary, frame, RELEASE);      /* to rescuers */
  lane->frames.hint = frame;
}

#endif
