/* Submitting several tasks and waiting for all of them, or for the first to succeed. */

#include "executor/core/admission.h"
#include "executor/future/combinators.h"
#include "runtime/os/clock.h"

struct batch {
  filch_future **futures;
  size_t made, admitted;
  int64_t deadline;
};

static filch_status check_tasks(const filch_callable *tasks, size_t count) {
  if (count && !tasks) return filch_fail_null("tasks");
  for (size_t i = 0; i < count; i++) {
    if (!tasks[i].fn) return INVALID("tasks[%zu].fn is NULL", i);
  }
  return FILCH_OK;
}

/* Makes every future before any task is admitted. A task that gets none is cleaned up here. */
static filch_status make(struct batch *batch, filch_executor *executor, const filch_callable *tasks,
                         size_t count, int64_t timeout_ns) {
  batch->deadline = filch_clock_add(filch_clock_now(), timeout_ns);
  for (; batch->futures && batch->made < count; batch->made++) {
    struct filch_task *task = filch_callable_task(executor, &tasks[batch->made], true);
    if (!task) break;
    batch->futures[batch->made] = &task->future;
  }
  for (size_t i = batch->made; i < count; i++) {
    if (tasks[i].cleanup) tasks[i].cleanup(tasks[i].arg);
  }
  return batch->made == count ? FILCH_OK : FILCH_NO_MEMORY;
}

static int64_t time_left(const struct batch *batch) {
  return batch->deadline == FILCH_FOREVER ? FILCH_FOREVER : batch->deadline - filch_clock_now();
}

static filch_status admit_next(struct batch *batch) {
  struct filch_task *task = filch_task_of(batch->futures[batch->admitted]);
  filch_status status = filch_admit_by(task->executor, filch_job_of(task), batch->deadline);
  if (!status) batch->admitted++;
  return status;
}

/* The last goes first, so that an interrupted task's worker does not start the next. */
static void cancel_rest(const struct batch *batch) {
  for (size_t i = batch->made; i-- > 0;) {
    filch_future_cancel(batch->futures[i], true, NULL);
    if (i >= batch->admitted) filch_task_release(filch_task_of(batch->futures[i]));
  }
}

static void release_all(const struct batch *batch) {
  for (size_t i = 0; i < batch->made; i++) {
    filch_future_release(batch->futures[i]);
    batch->futures[i] = NULL;
  }
}

static bool is_pending(const filch_future *future) {
  return filch_future_state_of(future) == FILCH_FUTURE_PENDING;
}

filch_status filch_invoke_all(filch_executor *executor, const filch_callable *tasks, size_t count,
                              int64_t timeout_ns, filch_future **futures) {
  if (count && !futures) return filch_fail_null("futures");
  filch_status status = check_tasks(tasks, count);
  if (status) return status;

  struct batch batch = {.futures = futures};
  status = make(&batch, executor, tasks, count, timeout_ns);
  while (!status && batch.admitted < count && time_left(&batch) > 0) status = admit_next(&batch);
  if (status == FILCH_TIMED_OUT) status = FILCH_OK;
  for (size_t i = 0; !status && i < batch.admitted; i++) {
    if (filch_future_get(futures[i], time_left(&batch), NULL) == FILCH_INTERRUPTED) {
      status = FILCH_INTERRUPTED;
    }
  }
  cancel_rest(&batch);
  if (status) {
    release_all(&batch);
    return filch_fail(status);
  }
  /* A cancel that lost to a task may have returned just before that task settled. */
  for (size_t i = 0; i < count; i++) {
    while (is_pending(futures[i])) filch_future_get(futures[i], FILCH_FOREVER, NULL);
  }
  return FILCH_OK;
}

static filch_status race(struct batch *batch, void **result, int *error) {
  filch_future *winner = filch_future_first_success(batch->futures, batch->made);
  if (!winner) return FILCH_NO_MEMORY;
  filch_status status = FILCH_OK;
  while (!status && batch->admitted < batch->made && is_pending(winner)) status = admit_next(batch);
  if (status == FILCH_TIMED_OUT) status = FILCH_OK; /* one may have won meanwhile */
  if (!status) {
    status = (result ? filch_future_take : filch_future_get)(winner, time_left(batch), result);
  }
  if (error && status == FILCH_TASK_FAILED) *error = filch_future_error(winner);
  filch_future_release(winner);
  return status;
}

filch_status filch_invoke_any(filch_executor *executor, const filch_callable *tasks, size_t count,
                              int64_t timeout_ns, void **result, int *error) {
  if (result) *result = NULL;
  if (error) *error = 0;
  if (!count) return INVALID("count is 0, so no task could succeed");
  filch_status status = check_tasks(tasks, count);
  if (status) return status;

  struct batch batch = {.futures = calloc(count, sizeof(filch_future *))};
  status = make(&batch, executor, tasks, count, timeout_ns);
  if (!status) status = race(&batch, result, error);
  cancel_rest(&batch);
  release_all(&batch);
  free(batch.futures);
  return status ? filch_fail(status) : FILCH_OK;
}
