/* Delayed and periodic tasks. */
#ifndef FILCH_EXECUTOR_SCHEDULE_SCHEDULE_H
#define FILCH_EXECUTOR_SCHEDULE_SCHEDULE_H

#include "executor/core/drops.h"

/* Refuses new tasks. The executor's pool is closed when the last scheduled one has ended. */
void filch_schedule_close(filch_executor *executor);

size_t filch_schedule_count(const filch_executor *executor);

/*
 * After a shutdown: adds the executor's scheduled tasks to `drops`, but for those that are due or
 * that its settings keep, and finishes those. It is in sweep.c.
 */
void filch_schedule_drop_unwanted(struct filch_drops *drops);

#endif
