/* Taking entries out of an executor's queue, where some are spent: cancelled, or run by a waiter.
 */
#ifndef FILCH_EXECUTOR_CORE_BACKLOG_H
#define FILCH_EXECUTOR_CORE_BACKLOG_H

#include "executor/core/task.h"

/*
 * In place of filch_queue_claim. A task is discounted when it starts or is revoked, and that must
 * be paid back as its entry leaves. Paying first keeps a bound exact, so a metered entry does. Any
 * other leaves it to filch_task_start, where the two as a rule cancel out.
 */
static inline bool filch_backlog_claim(filch_executor *executor,
                                       const struct filch_queue_peek *peek) {
  filch_pool *pool = executor->pool;
  bool is_metered = peek->job.fn == filch_metered_job;
  if (is_metered) filch_queue_discount(&pool->queue, -1);
  bool claimed = filch_queue_claim(&pool->queue, peek);
  if (is_metered && !claimed) filch_queue_discount(&pool->queue, 1);
  filch_gate_open(&pool->room);
  return claimed;
}

/* Takes the oldest job from outside the workers. False if there is none. */
bool filch_backlog_take(filch_executor *executor, struct filch_job *job);

/* Whether enough entries are spent, and at least half of them, that removing those pays. */
bool filch_backlog_is_cluttered(const filch_executor *executor);

/* If so, removes them. May run destructors. */
void filch_backlog_weed(filch_executor *executor);

/* The same on the relay, for a thread that may run no user code. It takes over a pin. */
void filch_backlog_weed_later(filch_executor *executor);

/* Looking reads a cache line of the workers', so it is done once in this many times. */
#define FILCH_TENDING_GAP CAPACITY(64, 1)

extern _Thread_local unsigned filch_submissions __attribute__((tls_model("initial-exec")));

/* For submitters of futures, since spent entries would pile up while every worker is stuck. */
static inline void filch_backlog_tend(filch_executor *executor) {
  if (UNLIKELY(++filch_submissions % FILCH_TENDING_GAP == 0)) filch_backlog_weed(executor);
}

#endif
