/* The contexts in which the executor's layer runs user code. */
#ifndef FILCH_EXECUTOR_FUTURE_BODY_CONTEXT_H
#define FILCH_EXECUTOR_FUTURE_BODY_CONTEXT_H

#include <pthread.h>

#include "executor/core/executor.h"
#include "executor/future/future.h"

/* For a task, a stage, a cleanup or a hook. It has nothing of its host's. */
struct filch_task_context {
  struct filch_flag flag;
  struct filch_context context;
  struct filch_outer_context outer;
};

/* Either may be NULL. `executor` is only compared, since it may be gone. */
static inline void filch_task_context_enter(struct filch_task_context *own,
                                            const filch_executor *executor, filch_future *task) {
  own->flag = (struct filch_flag){.word = task ? &task->state : NULL};
  own->context = filch_context_fresh(&own->flag, executor);
  own->outer = filch_context_enter(&own->context, NULL);
}

/* Right after entering, for a body that the executor runs. Its shutdown_now then raises the flag.
 */
static inline void filch_task_context_bind(struct filch_task_context *own,
                                           const filch_executor *executor, bool is_on_worker) {
  if (executor->pool->is_executors) own->flag.pool = executor->pool;
  if (is_on_worker) own->context.pool = executor->pool;
}

/* What would follow a task that has called fork() is for the parent to run. */
static inline void filch_exit_if_forked(void) {
  if (UNLIKELY(!filch_current_context)) pthread_exit(NULL);
}

static inline void filch_task_context_leave(struct filch_task_context *own) {
  filch_exit_if_forked();
  filch_flag_end(&own->flag);
  filch_context_leave(own->outer);
}

/* The floating-point mode in which tasks start on the calling thread. */
static inline filch_float_state filch_task_float_mode(void) {
  return filch_current_worker ? filch_current_worker->context.float_mode : FILCH_DEFAULT_FLOAT_MODE;
}

/* Before running a task in place. Returns the host's state, for filch_float_state_set. */
static inline filch_float_state filch_task_float_mode_set(void) {
  filch_float_state hosts = filch_float_state_get();
  filch_float_state_set(filch_task_float_mode());
  return hosts;
}

/* Whether waiting for the executor's termination would be waiting for the calling code. */
static inline bool filch_caller_holds_up_executor(const filch_executor *executor) {
  return filch_caller_holds_up(executor) || filch_caller_holds_up(executor->pool);
}

#endif
