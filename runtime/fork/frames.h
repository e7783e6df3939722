/* A thread's stack of frames: a chain of chunks that grows as deep as the program forks. */
#ifndef FILCH_RUNTIME_FORK_FRAMES_H
#define FILCH_RUNTIME_FORK_FRAMES_H

#include <filch/frame.h>

#include "deque/atomics/atomics.h"
#include "deque/reclaimer.h"
#include "runtime/base/list.h"
#include "runtime/context/user_call.h"

/* The low bits of a frame's state. It only moves down this list, until its join resets it. */
enum filch_frame_stage {
  FILCH_PRIVATE,   /* the owner's join will run it without a word to anyone */
  FILCH_MARKED,    /* a forcing thief wants it; the other bits are a tag */
  FILCH_FENCED,    /* the owner's join cannot miss the mark, so anyone may claim it */
  FILCH_PUBLISHED, /* in the owner's deque */
  FILCH_STOLEN,    /* the other bits are the thief's slot */
  FILCH_DONE,
};
#define FILCH_STAGE_BITS ((uintptr_t)7)

static inline enum filch_frame_stage filch_stage_of(uintptr_t state) {
  return (enum filch_frame_stage)(state & FILCH_STAGE_BITS);
}

struct filch_chunk {
  struct filch_rcu_head *block; /* the allocation that it lies in */
  struct filch_slot *slot;
  struct filch_chunk *below;
  _Atomic(struct filch_chunk *) above; /* the owner writes it */
  size_t base;                         /* how many frames the chunks below hold */
  filch_frame *last;
  alignas(2 * CACHE_LINE) filch_frame floor; /* looks in use only under the lowest frame of all */
  filch_frame frames[];
};

/* NULL for a slot's spare frame and for a group's root. */
static inline struct filch_chunk *filch_chunk_of(const filch_frame *frame) {
  return frame->place ? CONTAINER_OF(frame + 1 - frame->place, struct filch_chunk, frames) : NULL;
}

struct filch_frames {
  struct filch_chunk *lowest; /* NULL until the first fork */
  filch_frame *hint;          /* where the cursor was last seen */
  /* Without memory, forks go to spare[1], which no thief sees. spare[0] is its floor. */
  filch_frame spare[2];
};

/* Sends a frame's fork and join to the slow path. */
extern filch_signal filch_always_raised;

/* A `run` that only says that its frame is in use. */
filch_frame_fn filch_frame_placeholder;

void filch_frames_init(struct filch_frames *frames);

/* The frame above, or NULL if the stack has not grown that far. Others need a read section. */
static inline filch_frame *filch_frame_above(filch_frame *frame) {
  if (frame != filch_chunk_of(frame)->last) return frame + 1;
  struct filch_chunk *above = LOAD(&filch_chunk_of(frame)->above, ACQUIRE); /* from add_chunk */
  return above ? above->frames : NULL;
}

static inline size_t filch_frame_height(const filch_frame *frame) {
  return filch_chunk_of(frame)->base + frame->place - 1;
}

/* What the frame watches while it is private. */
filch_signal *filch_frame_home(const filch_frame *frame);

/* The rest is for the owner. */

/* The cursor after `frame`, growing the stack if need be. */
filch_frame *filch_frames_advance(filch_frame *frame);

filch_frame *filch_frames_search(struct filch_slot *slot);

/* Whether `frame` is the first free one. False may also mean that it takes a search to tell. */
static inline bool filch_frame_is_cursor(const filch_frame *frame) {
  return !LOAD(&frame->run, RELAXED) && LOAD(&frame[-1].run, RELAXED);
}

/*
 * For when user code that was called at `cursor` has returned. A frame in use there belongs to a
 * call that a fiber or a longjmp has left open, and the next fork would overwrite it.
 */
static inline void filch_check_nesting(const filch_frame *cursor) {
  if (UNLIKELY(GLANCE(&cursor->run, RELAXED)) && cursor->place) {
    filch_task_was_left_without_returning();
  }
}

bool filch_frames_are_oversized(const struct filch_frames *frames);

/* Both need every frame to be free. Shrinking keeps the lowest chunk. */
void filch_frames_shrink(struct filch_frames *frames);
void filch_frames_release(struct filch_slot *slot);

#endif
