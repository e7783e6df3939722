#include "executor/backlog.h"

_Thread_local unsigned filch_submissions __attribute__((tls_model("initial-exec")));

/* In place of the inspected task: its taker has added a reference for the inspector. */
static struct filch_task lent;

void filch_backlog_lend(filch_executor *executor, struct filch_task *task) {
  filch_future_ref(&task->future);
  struct filch_task *expected = task;
  if (!CAS(&executor->inspected, &expected, &lent, SEQ_CST, SEQ_CST))
    filch_future_unref(&task->future);
}

/*
 * An unclaimed task may be taken and freed at any moment. So this names the task and then checks
 * the head, while a taker moves the head and then checks the name. One thread inspects at a time.
 */
static bool is_spent(filch_executor *executor, const struct filch_queue_peek *peek) {
  struct filch_task *task = filch_task_in(peek->job), *none = NULL;
  if (!task || !CAS(&executor->inspected, &none, task, SEQ_CST, RELAXED)) return false;
  bool is_head = LOAD(&executor->pool->queue.head, SEQ_CST) == peek->position;
  RACE_POINT("backlog inspect");
  bool spent = is_head && (filch_future_flags(&task->future) & FUTURE_STARTED);
  if (EXCHANGE(&executor->inspected, NULL, SEQ_CST) == &lent) filch_future_unref(&task->future);
  return spent;
}

static bool take(filch_executor *executor, bool only_if_spent, struct filch_job *job) {
  struct filch_queue *queue = &executor->pool->queue;
  struct filch_queue_reader reader = {0};
  struct filch_queue_peek peek;
  bool taken = false;
  for (enum filch_take seen;
       !taken && (seen = filch_queue_peek(queue, &reader, &peek)) != FILCH_TAKE_EMPTY;) {
    if (seen != FILCH_TAKE_JOB) continue;
    if (only_if_spent && !is_spent(executor, &peek)) break;
    taken = filch_backlog_claim(executor, &peek);
    *job = peek.job;
  }
  filch_queue_release_reader(queue, &reader);
  /* Its peeks may have passed a stalled submitter's slot, which makes room as a claim does. */
  if (!taken) filch_gate_open(&executor->pool->room);
  return taken;
}

bool filch_backlog_take(filch_executor *executor, struct filch_job *job) {
  return take(executor, false, job);
}

void filch_backlog_weed(filch_executor *executor) {
  if (filch_pool_is_inherited(executor->pool)) return;
  struct filch_job job;
  while (LOAD(&executor->pool->queue.discount, RELAXED) > 0 && take(executor, true, &job)) {
    filch_task_drop(job.arg, FILCH_CANCELLED);
  }
}
