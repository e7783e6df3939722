/*
 * The tasks that one shutdown drops. A cleanup or a stage of one may wait for another, so all their
 * futures settle before any of those runs.
 */
#ifndef FILCH_EXECUTOR_CORE_DROPS_H
#define FILCH_EXECUTOR_CORE_DROPS_H

#include "executor/core/task.h"
#include "executor/future/listener.h"

/* Set `executor`, and the next two if the tasks are to be reported. */
struct filch_drops {
  filch_executor *executor;
  void (*report)(void *user, const filch_task_view *task);
  void *user;

  struct filch_task *first, *last; /* yet to be cleaned up */
  struct filch_due_listeners listeners;
};

/* For a job that has left the queue or the clock. Does nothing more if it has been cancelled. */
void filch_drops_add(struct filch_drops *drops, struct filch_job job, filch_status reason);

/* Runs the cleanups, and then the stages. */
void filch_drops_finish(struct filch_drops *drops);

#endif
