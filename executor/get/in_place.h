/* Running a queued task on a worker that is waiting for it, so that nobody can tell. */
#ifndef FILCH_EXECUTOR_GET_IN_PLACE_H
#define FILCH_EXECUTOR_GET_IN_PLACE_H

#include "executor/core/task.h"

/* A path is a future, one of its sources, one of that one's, and so on. */
struct filch_path_step {
  filch_future *future;
  size_t next_input; /* for a search: how many of its sources have been visited */
};

/* The executor whose worker the calling thread is, or NULL. */
static inline filch_executor *filch_own_executor(void) {
  const filch_pool *pool = filch_worker_pool(filch_current_worker);
  struct filch_client *client = pool ? filch_pool_client(pool) : NULL;
  return client ? filch_executor_of(client) : NULL;
}

/* Whether the future's task is in that executor's queue, and could be run ahead of its turn. */
bool filch_is_queued_on(const filch_executor *executor, filch_future *future);

/* Whether more than so many quarters of the calling worker's stack are left. */
bool filch_stack_has_quarters(size_t quarters);

/*
 * For a worker of its executor. Runs the task at the end of a path, unless it has started, and then
 * the stages on the path that become due. Other callbacks may want the waiter's locks, so the
 * callback pool runs those.
 */
void filch_run_in_place(const struct filch_path_step *steps, size_t length);

/* Starts a worker beyond the executor's limits to run it instead. See FILCH_START_STAND_IN. */
filch_status filch_run_on_stand_in(filch_executor *executor, filch_future *future);

#endif
