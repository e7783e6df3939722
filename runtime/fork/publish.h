/* The owner's answer to a steal request: moving private frames into its deque. */
#ifndef FILCH_RUNTIME_FORK_PUBLISH_H
#define FILCH_RUNTIME_FORK_PUBLISH_H

#include "runtime/fork/slot.h"

/* If the steal request is raised, publishes the older half of the private frames below `end`. */
void filch_slot_publish(struct filch_slot *slot, filch_frame *end);

bool filch_slot_publish_rest(struct filch_slot *slot, filch_frame *cursor);

/*
 * A private frame counts as forked under its slot's present `stolen_frame` and `context`, so call
 * this before changing either. False if there was no memory to publish them all.
 */
static inline bool filch_slot_publish_all(struct filch_slot *slot, filch_frame *cursor) {
  return LIKELY(LOAD(&slot->boundary, RELAXED) == cursor) || filch_slot_publish_rest(slot, cursor);
}

/* A deque holds a frame with its `run`, since the owner's join clears the frame's own copy. */
static inline struct filch_job filch_job_of_fork(filch_frame_fn *run, filch_frame *frame) {
  return (struct filch_job){(filch_job_fn *)(void (*)(void))run, frame};
}

#endif
