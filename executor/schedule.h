/* Delayed and periodic tasks. */
#ifndef FILCH_EXECUTOR_SCHEDULE_H
#define FILCH_EXECUTOR_SCHEDULE_H

#include "executor/lifecycle.h"

/* The pool is held open from the first call until the second, and the last scheduled task's end. */
void filch_schedule_open(filch_executor *executor);
void filch_schedule_close(filch_executor *executor);

size_t filch_schedule_count(const filch_executor *executor);

/*
 * After a shutdown: drops the executor's waiting tasks and its queued periodic ones, but for those
 * that its settings keep. It is in sweep.c.
 */
void filch_schedule_drop_unwanted(filch_executor *executor, const struct filch_reporter *reporter);

#endif
