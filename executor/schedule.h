/* Delayed and periodic tasks. */
#ifndef FILCH_EXECUTOR_SCHEDULE_H
#define FILCH_EXECUTOR_SCHEDULE_H

#include "executor/lifecycle.h"

/* After a shutdown: drops the executor's waiting tasks, but for those that its settings keep. */
void filch_schedule_drop_unwanted(filch_executor *executor, const struct filch_reporter *reporter);

#endif
