/* Which stolen frame a fork descends from. It lets a joiner help with its own work and no other. */
#ifndef FILCH_RUNTIME_FORK_ANCESTRY_H
#define FILCH_RUNTIME_FORK_ANCESTRY_H

#include "runtime/context/context.h"
#include "runtime/fork/frames.h"

/* Call before any thread can run `frame`; whatever hands it over also orders these stores. */
static inline void filch_ancestry_record(filch_frame *frame, filch_frame *parent,
                                         const struct filch_context *context) {
  frame->context = context;
  frame->has_default_float_mode = context->float_mode == FILCH_DEFAULT_FLOAT_MODE;
  STORE(&frame->depth, parent ? LOAD(&parent->depth, RELAXED) + 1 : 0, RELAXED);
  STORE(&frame->parent, parent, RELEASE); /* to a walk that meets the frame after its reuse */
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
    frame = LOAD(&frame->parent, ACQUIRE);
  }
  return frame != NULL;
}

#endif
