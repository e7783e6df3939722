/* The public calls that submit a task. */
#include "executor/core/admission.h"

static int call_plain(struct filch_task *task) {
  ((void (*)(void *))task->fn)(task->arg);
  return 0;
}

/* A task from filch_execute needs one of these only to carry its context. */
static const struct filch_task_kind plain_kind = {
    .future = {FILCH_TASK_KIND, .size = sizeof(struct filch_task)},
    .call = call_plain,
    .shows = FILCH_SHOWS_RUN};

static filch_status admit_or_unmake(struct filch_task *task) {
  if (!task) return filch_fail(FILCH_NO_MEMORY);
  filch_status status = filch_admit_new(task);
  if (LIKELY(!status)) return FILCH_OK;
  filch_task_unmake(task);
  return filch_fail(status);
}

__attribute__((always_inline)) static inline filch_status submit(filch_executor *executor,
                                                                 const filch_callable *callable,
                                                                 filch_future **future) {
  filch_status status = filch_callable_check(callable);
  if (status) return status;
  struct filch_task *task = filch_callable_task(executor, callable, future != NULL);
  status = admit_or_unmake(task);
  if (!status && future) *future = &task->future;
  return status;
}

filch_status filch_submit_callable(filch_executor *executor, const filch_callable *callable,
                                   filch_future **future) {
  return submit(executor, callable, future);
}

filch_status filch_submit(filch_executor *executor, int (*fn)(void *arg, void **result), void *arg,
                          filch_future **future) {
  return submit(executor, &(filch_callable){.fn = fn, .arg = arg}, future);
}

__attribute__((noinline)) static filch_status execute_with_context(filch_executor *executor,
                                                                   void (*fn)(void *), void *arg) {
  struct filch_task_parts parts = {.executor = executor, .fn = (void (*)(void))fn, .arg = arg};
  return admit_or_unmake(filch_task_create(sizeof(struct filch_task), &plain_kind, &parts));
}

filch_status filch_execute(filch_executor *executor, void (*fn)(void *), void *arg) {
  if (UNLIKELY(!fn)) return filch_fail_null("fn");
  executor = filch_executor_or_common(executor);
  if (UNLIKELY(executor->hooks.capture)) return execute_with_context(executor, fn, arg);
  struct filch_job job = {fn, arg};
  if (LIKELY(filch_may_queue(executor) &&
             !filch_inject(executor->pool, job, LOAD(&executor->capacity, RELAXED))))
    return FILCH_OK;
  filch_status status = filch_admit(executor, job);
  return status ? filch_fail(status) : FILCH_OK;
}

filch_status filch_execute_batch(filch_executor *executor, void (*fn)(void *), void *const *args,
                                 size_t count, size_t *accepted) {
  filch_status status = !fn              ? filch_fail_null("fn")
                        : count && !args ? filch_fail_null("args")
                                         : FILCH_OK;
  executor = filch_executor_or_common(executor);
  size_t done = 0;
  while (args && !status && done < count) {
    size_t run = 0, capacity = LOAD(&executor->capacity, RELAXED);
    if (!executor->hooks.capture && filch_may_queue(executor)) {
      run = filch_inject_run(executor->pool, fn, args + done, count - done, capacity);
    }
    if (!run) status = filch_execute(executor, fn, args[done]);
    if (!status) done += run ? run : 1;
  }
  if (accepted) *accepted = done;
  return status;
}
