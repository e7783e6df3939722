#include "executor/scope.h"

#include "executor/executor.h"

_Thread_local struct filch_scope *filch_innermost_scope __attribute__((tls_model("initial-exec")));

bool filch_scope_is_in_task(const filch_future *task) {
  const struct filch_scope *scope = filch_innermost_scope;
  while (scope && scope->task != task) scope = scope->outer;
  return scope != NULL;
}

bool filch_scope_is_in_executor(const filch_executor *executor) {
  const struct filch_scope *scope = filch_innermost_scope;
  while (scope && scope->executor != executor) scope = scope->outer;
  return scope || filch_pool_holds_caller(executor->pool);
}

filch_executor *filch_scope_employer(void) {
  const struct filch_worker *worker = filch_current_worker();
  struct filch_front *front = worker ? filch_pool_front(worker->lane.pool) : NULL;
  return front ? filch_executor_of(front) : NULL;
}

static void leave_scopes(void) { filch_innermost_scope = NULL; }

FILCH_MODULE(SCOPES, .in_child = leave_scopes)
