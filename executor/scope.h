/*
 * What the calling thread is in the middle of: which executors' calls and tasks,
 * innermost first.
 */
#ifndef FILCH_EXECUTOR_SCOPE_H
#define FILCH_EXECUTOR_SCOPE_H

#include <filch/executor.h>
#include <pthread.h>

struct filch_scope {
  const filch_executor *executor; /* only ever compared, since it may be gone */
  filch_future *task;             /* NULL unless it is a task's body, hooks or cleanup */
  struct filch_scope *outer;
};

extern _Thread_local struct filch_scope *filch_innermost_scope
    __attribute__((tls_model("initial-exec")));

static inline void filch_scope_enter(struct filch_scope *scope, const filch_executor *executor,
                                     filch_future *task) {
  *scope = (struct filch_scope){executor, task, filch_innermost_scope};
  filch_innermost_scope = scope;
}

/* Only a fork empties the list. What would follow its task is for the parent to run. */
static inline void filch_scope_exit_if_forked(void) {
  if (__builtin_expect(!filch_innermost_scope, 0)) pthread_exit(NULL);
}

static inline void filch_scope_leave(const struct filch_scope *scope) {
  filch_scope_exit_if_forked();
  filch_innermost_scope = scope->outer;
}

bool filch_scope_is_in_task(const filch_future *task);

/* Whether waiting for the executor's termination would be waiting for the calling thread. */
bool filch_scope_is_in_executor(const filch_executor *executor);

/* The executor whose worker the calling thread is, or NULL. */
filch_executor *filch_scope_employer(void);

#endif
