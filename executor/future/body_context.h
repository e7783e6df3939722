/* The context in which a body, a cleanup or a hook runs. It inherits no flag and no group. */
#ifndef FILCH_EXECUTOR_FUTURE_BODY_CONTEXT_H
#define FILCH_EXECUTOR_FUTURE_BODY_CONTEXT_H

#include <pthread.h>

#include "executor/future/future.h"
#include "runtime/pool/worker.h"

struct filch_body_context {
  struct filch_flag flag;
  struct filch_context context;
  struct filch_outer_context outer;
};

/* Either may be NULL. See struct filch_context for `holds_up`. */
static inline void filch_body_context_enter(struct filch_body_context *own, const void *holds_up,
                                            filch_future *task) {
  own->flag = (struct filch_flag){.word = task ? &task->state : NULL};
  own->context = filch_context_fresh(&own->flag, holds_up);
  own->outer = filch_context_enter(&own->context, NULL);
}

/* In the child of a body that has called fork(), the thread ends: the rest is the parent's. */
static inline void filch_exit_if_forked(void) {
  if (UNLIKELY(!filch_current_context)) pthread_exit(NULL);
}

static inline void filch_body_context_leave(struct filch_body_context *own) {
  filch_exit_if_forked();
  filch_flag_end(&own->flag);
  filch_context_leave(own->outer);
}

/* Before running a task in place. Returns the host's state, for filch_float_state_set. */
static inline filch_float_state filch_task_float_mode_set(void) {
  filch_float_state hosts = filch_float_state_get();
  filch_float_state_set(filch_task_float_mode());
  return hosts;
}

#endif
