#include "executor/core/drops.h"

#include "runtime/context/user_call.h"

static void swap_due_listeners(struct filch_drops *drops) {
  struct filch_due_listeners own = filch_due;
  filch_due = drops->listeners;
  drops->listeners = own;
}

/* A task that never runs has no value, so the list goes through that field. */
static void append(struct filch_drops *drops, struct filch_task *task) {
  task->future.value = NULL;
  if (drops->last) {
    drops->last->future.value = task;
  } else {
    drops->first = task;
  }
  drops->last = task;
}

void filch_drops_add(struct filch_drops *drops, struct filch_job job, filch_status reason) {
  struct filch_task *task = filch_task_in(job);
  if (!task) FETCH_ADD(&drops->executor->written_off, 1, RELAXED);
  /* Starting it keeps a cancel from running its cleanup while it is being reported. */
  if (task && !filch_task_start(task)) {
    filch_task_release(task);
    return;
  }
  if (drops->report) {
    filch_task_view view = filch_job_view(job);
    CALL_USER(drops->report, drops->user, &view);
  }
  filch_executor_note_drop(drops->executor, job, reason);
  if (!task) return;
  swap_due_listeners(drops);
  filch_task_settle_unrun(task, reason);
  swap_due_listeners(drops);
  append(drops, task);
}

void filch_drops_finish(struct filch_drops *drops) {
  filch_listeners_put_back(drops->listeners.first);
  for (struct filch_task *task = drops->first, *next; task; task = next) {
    next = task->future.value;
    filch_task_stop(task);
    filch_task_release(task);
  }
  filch_listeners_run();
}
