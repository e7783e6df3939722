/* A frame's state, the chunks that a stack of frames is made of, and what a fork descends from. */
#ifndef FILCH_RUNTIME_FORK_FRAMES_H
#define FILCH_RUNTIME_FORK_FRAMES_H

#include <filch/frame.h>

#include "deque/atomics/atomics.h"
#include "deque/reclaimer.h"
#include "runtime/base/list.h"
#include "runtime/context/context.h"

/* The low bits of `state`. It moves down this list until the join, or a failed push, resets it. */
enum filch_frame_stage {
  FILCH_PRIVATE,   /* the owner's join will run it as a plain call */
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

/* The owner fills it in before linking it. Only `above` and the frames change afterwards. */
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

/* The frame above, or NULL if the stack has not grown that far. Others need a read section. */
static inline filch_frame *filch_frame_above(filch_frame *frame) {
  if (frame != filch_chunk_of(frame)->last) return frame + 1;
  struct filch_chunk *above = LOAD(&filch_chunk_of(frame)->above, ACQUIRE); /* from add_chunk */
  return above ? above->frames : NULL;
}

static inline size_t filch_frame_height(const filch_frame *frame) {
  return filch_chunk_of(frame)->base + frame->place - 1;
}

/* For the owner. True if `frame` is the first free one, except at the start of an upper chunk. */
static inline bool filch_frame_is_cursor(const filch_frame *frame) {
  return !LOAD(&frame->run, RELAXED) && LOAD(&frame[-1].run, RELAXED);
}

/* Call before any thread can run `frame`. Whatever hands it over also orders these stores. */
static inline void filch_ancestry_record(filch_frame *frame, filch_frame *parent,
                                         const struct filch_context *context) {
  frame->context = context;
  frame->has_default_float_mode = context->float_mode == FILCH_DEFAULT_FLOAT_MODE;
  STORE(&frame->depth, parent ? LOAD(&parent->depth, RELAXED) + 1 : 0, RELAXED);
  STORE(&frame->parent, parent, RELEASE); /* to a stale walk, which must see the new depth */
}

/*
 * Whether `frame` is `ancestor` or descends from it. Needs a read section. An unfinished frame has
 * only unfinished ancestors, so the answer is right if `frame` proves to be unfinished afterwards.
 */
static inline bool filch_ancestry_includes(const filch_frame *frame, const filch_frame *ancestor) {
  uint32_t floor = LOAD(&ancestor->depth, RELAXED);
  uint32_t previous = UINT32_MAX;
  while (frame && frame != ancestor) {
    uint32_t depth = LOAD(&frame->depth, RELAXED);
    if (depth <= floor || depth >= previous) return false; /* too old, or reused */
    previous = depth;
    frame = LOAD(&frame->parent, ACQUIRE); /* from filch_ancestry_record */
  }
  return frame != NULL;
}

#endif
