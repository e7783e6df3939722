/* Delayed and periodic tasks. */
#ifndef FILCH_EXECUTOR_SCHEDULE_SCHEDULE_H
#define FILCH_EXECUTOR_SCHEDULE_SCHEDULE_H

#include "executor/core/task.h"

/* Refuses new tasks. The executor's pool is closed when the last scheduled one has ended. */
void filch_schedule_close(filch_executor *executor);

size_t filch_schedule_count(const filch_executor *executor);

/*
 * After a shutdown: drops the scheduled tasks that the executor does not keep, and if it `drains`,
 * the queued ones too. `report` may be NULL.
 */
void filch_sweep(filch_executor *executor, bool drains,
                 void (*report)(void *user, const filch_task_view *task), void *user);

#endif
