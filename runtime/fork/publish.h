/* The owner's answer to a call for attention: moving latent frames into its deque. */
#ifndef FILCH_RUNTIME_FORK_PUBLISH_H
#define FILCH_RUNTIME_FORK_PUBLISH_H

#include "runtime/fork/slot.h"

/* If attention is raised, publishes the older half of the latent frames below `end`. */
void filch_lane_publish(struct filch_lane *lane, filch_frame *end);

bool filch_lane_publish_rest(struct filch_lane *lane, filch_frame *cursor);

/*
 * A latent frame counts as forked in its lane's present scope and context, so call this before
 * changing either. False if there was no memory for that.
 */
static inline bool filch_lane_publish_all(struct filch_lane *lane, filch_frame *cursor) {
  return LIKELY(LOAD(&lane->boundary, RELAXED) == cursor) || filch_lane_publish_rest(lane, cursor);
}

/* A deque holds a frame with its `run`, since the owner's join clears the frame's own copy. */
static inline struct filch_job filch_job_of_fork(filch_frame_fn *run, filch_frame *frame) {
  return (struct filch_job){(filch_job_fn *)(void (*)(void))run, frame};
}

static inline filch_frame_fn *filch_run_of_job(struct filch_job job) {
  return (filch_frame_fn *)(void (*)(void))job.fn;
}

#endif
