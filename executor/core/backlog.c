#include "executor/core/backlog.h"

#include "executor/core/callback_pool.h"

/* Fewer spent entries than this are left for the workers. */
#define LEAST_CLUTTER CAPACITY(256, 1)

_Thread_local unsigned filch_submissions __attribute__((tls_model("initial-exec")));

bool filch_backlog_take(filch_executor *executor, struct filch_job *job) {
  struct filch_queue *queue = &executor->pool->queue;
  struct filch_queue_reader reader = {0};
  struct filch_queue_peek peek;
  bool taken = false;
  while (!taken && !filch_queue_is_empty(queue)) {
    enum filch_take seen = filch_queue_peek(queue, &reader, &peek);
    if (seen == FILCH_TAKE_EMPTY && filch_queue_is_being_compacted(queue)) filch_nap();
    taken = seen == FILCH_TAKE_JOB && filch_backlog_claim(executor, &peek);
  }
  if (taken) *job = peek.job;
  filch_queue_release_reader(queue, &reader);
  /* Its peeks may have passed a stalled submitter's slot, which makes room as a claim does. */
  if (!taken) filch_gate_open(&executor->pool->room);
  return taken;
}

bool filch_backlog_is_cluttered(const filch_executor *executor) {
  const struct filch_queue *queue = &executor->pool->queue;
  int64_t spent = LOAD(&queue->discount, RELAXED);
  return spent >= LEAST_CLUTTER && (uint64_t)spent * 2 >= filch_queue_size(queue);
}

static bool is_spent(struct filch_job job) {
  const struct filch_task *task = filch_task_in(job);
  return task && (filch_future_flags(&task->future) & FUTURE_STARTED);
}

void filch_backlog_weed(filch_executor *executor) {
  if (!filch_backlog_is_cluttered(executor) || filch_pool_is_inherited(executor->pool)) return;
  struct filch_job *spent;
  size_t count = filch_queue_compact(&executor->pool->queue, is_spent, &spent);
  filch_gate_open(&executor->pool->room);
  for (size_t i = 0; i < count; i++) filch_task_retire(spent[i].arg);
  free(spent);
}

static void weed_and_unpin(void *context) {
  filch_executor *executor = context;
  STORE(&executor->awaits_weeding, false, SEQ_CST); /* before the look at the discount */
  filch_backlog_weed(executor);
  filch_executor_unpin(executor);
}

void filch_backlog_weed_later(filch_executor *executor) {
  if (!EXCHANGE(&executor->awaits_weeding, true, SEQ_CST)) {
    if (!filch_relay_prepare() && filch_relay_run(weed_and_unpin, executor)) return;
    STORE(&executor->awaits_weeding, false, RELAXED);
  }
  filch_executor_unpin(executor);
}
