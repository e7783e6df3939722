/* Delayed and periodic tasks. */
#ifndef FILCH_EXECUTOR_SCHEDULE_SCHEDULE_H
#define FILCH_EXECUTOR_SCHEDULE_SCHEDULE_H

#include "executor/core/drops.h"

/* The pool is held open from the first call until the second, and the last scheduled task's end. */
void filch_schedule_open(filch_executor *executor);
void filch_schedule_close(filch_executor *executor);

size_t filch_schedule_count(const filch_executor *executor);

/*
 * After a shutdown: adds the executor's scheduled tasks to `drops`, but for those that are due or
 * that its settings keep, and finishes those. It is in sweep.c.
 */
void filch_schedule_drop_unwanted(struct filch_drops *drops);

#endif
