/* Taking entries out of an executor's queue, where some are spent: cancelled, or run by a waiter.
 */
#ifndef FILCH_EXECUTOR_BACKLOG_H
#define FILCH_EXECUTOR_BACKLOG_H

#include "executor/task.h"

/* Keeps a task alive for the thread that is inspecting it. */
void filch_backlog_lend(filch_executor *executor, struct filch_task *task);

/* In place of filch_queue_claim. */
static inline bool filch_backlog_claim(filch_executor *executor,
                                       const struct filch_queue_peek *peek) {
  filch_pool *pool = executor->pool;
  /* A task with a future may have been discounted, and is in any case discounted when it starts. */
  struct filch_task *task = filch_task_in(peek->job);
  if (task) filch_queue_discount(&pool->queue, -1);
  bool claimed = filch_queue_claim(&pool->queue, peek);
  if (task && !claimed) filch_queue_discount(&pool->queue, 1);
  if (task && claimed &&
      UNLIKELY(LOAD(&executor->inspected, SEQ_CST) == task)) { /* against is_spent */
    filch_backlog_lend(executor, task);
  }
  filch_gate_open(&pool->room);
  return claimed;
}

/* Takes the oldest job from outside the workers. False if there is none. */
bool filch_backlog_take(filch_executor *executor, struct filch_job *job);

/*
 * For submitters of futures. Now and then it frees the spent entries at the head, which would pile
 * up while every worker is stuck. May run destructors.
 */
void filch_backlog_tend(filch_executor *executor);

#endif
