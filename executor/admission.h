/* Whether and where an executor takes a task: Java's order, and then the rejection policy. */
#ifndef FILCH_EXECUTOR_ADMISSION_H
#define FILCH_EXECUTOR_ADMISSION_H

#include "executor/task.h"

/* With FILCH_OK, both have taken over a task's ticket. Neither sets a message. */

/* May run user code, and wait, as the policy says. */
filch_status filch_admit(filch_executor *executor, struct filch_job job);

/* For a task that was accepted earlier: no capacity, no policy, and no user code. */
filch_status filch_admit_accepted(struct filch_task *task);

#endif
