/* Tasks made of a callable. */
#ifndef FILCH_EXECUTOR_CORE_SUBMIT_H
#define FILCH_EXECUTOR_CORE_SUBMIT_H

#include "executor/core/task.h"

filch_status filch_callable_check(const filch_callable *callable);

/* `executor` may be NULL for the common one. */
static inline struct filch_task_parts filch_callable_parts(filch_executor *executor,
                                                           const filch_callable *callable,
                                                           bool has_handle) {
  return (struct filch_task_parts){.executor = filch_executor_or_common(executor),
                                   .flags = has_handle ? FUTURE_HANDLE : 0,
                                   .fn = (void (*)(void))callable->fn,
                                   .arg = callable->arg,
                                   .cleanup = callable->cleanup,
                                   .destroy_result = callable->destroy_result};
}

/* A task that is ready to be admitted, or NULL if short of memory. */
__attribute__((always_inline)) static inline struct filch_task *filch_callable_task(
    filch_executor *executor, const filch_callable *callable, bool has_handle) {
  struct filch_task_parts parts = filch_callable_parts(executor, callable, has_handle);
  return filch_task_create(sizeof(struct filch_task), &filch_callable_kind, &parts);
}

#endif
