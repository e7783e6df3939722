/* A job is the forks under one FILCH_RUN, loop or outermost filch_join. They share one context. */
#ifndef FILCH_RUNTIME_SCHEDULER_JOB_H
#define FILCH_RUNTIME_SCHEDULER_JOB_H

#include "runtime/context/user_call.h"
#include "runtime/fork/slot.h"

/* The slot of the job under way, if more forks on `pool` can be part of it. */
static inline struct filch_slot *filch_job_to_continue(const filch_pool *pool) {
  struct filch_slot *slot = filch_slot_in(pool);
  return slot && LIKELY(filch_float_mode_get() == filch_current_context->float_mode) ? slot : NULL;
}

enum filch_first_fork {
  FILCH_FIRST_FORK_PRIVATE,   /* like any other, unless a thief has asked */
  FILCH_FIRST_FORK_PUBLISHED, /* since it is the largest, and may be the only one */
};

/* Calls `root` as a new job, in the slot that the thread holds in `pool` or in a borrowed one. */
void filch_job_run(filch_pool *pool, filch_frame_fn *root, void *payload,
                   enum filch_first_fork first_fork);

static inline void filch_job_enter(filch_pool *pool, filch_frame_fn *root, void *payload,
                                   enum filch_first_fork first_fork) {
  struct filch_slot *slot = filch_job_to_continue(pool);
  if (slot) {
    filch_frame *cursor = filch_slot_cursor(slot);
    CALL_USER(root, payload, cursor);
    filch_check_nesting(cursor);
  } else {
    filch_job_run(pool, root, payload, first_fork);
  }
}

#endif
