/* From running to terminated. Scheduled tasks keep the pool open after a shutdown. */
#ifndef FILCH_EXECUTOR_LIFECYCLE_H
#define FILCH_EXECUTOR_LIFECYCLE_H

#include "executor/executor.h"

/* Who is shown the tasks that shutdown_now drops. */
struct filch_reporter {
  void (*report)(void *user, const filch_task_view *task);
  void *user;
};

/*
 * Reports a job that has left the queue or the clock, unless it has been cancelled, and
 * drops it.
 */
void filch_lifecycle_drop(filch_executor *executor, struct filch_job job,
                          const struct filch_reporter *reporter);

/* With a reporter, it also stops what is queued and running. */
void filch_lifecycle_shut_down(filch_executor *executor, const struct filch_reporter *reporter);

#endif
