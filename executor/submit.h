/* Tasks made of a callable. */
#ifndef FILCH_EXECUTOR_SUBMIT_H
#define FILCH_EXECUTOR_SUBMIT_H

#include "executor/task.h"

filch_status filch_callable_check(const filch_callable *callable);

/* `executor` may be NULL for the common one. */
struct filch_task_parts filch_callable_parts(filch_executor *executor,
                                             const filch_callable *callable, bool has_handle);

/* A task that is ready to be admitted, or NULL if short of memory. */
struct filch_task *filch_callable_task(filch_executor *executor, const filch_callable *callable,
                                       bool has_handle);

#endif
