#include "executor/core/task.h"

#include "executor/future/listener.h"
#include "runtime/context/user_call.h"

static const filch_executor_hooks no_hooks;

void filch_task_capture(struct filch_task *task) {
  filch_executor *executor = task->executor;
  if (!executor->hooks.capture) return;
  uint64_t state = LOAD(&task->future.state, RELAXED);
  if (!(state & FUTURE_DISPOSES)) filch_executor_pin(executor);
  STORE(&task->future.state, state | FUTURE_DISPOSES, RELAXED);
  task->context = ASK_USER(executor->hooks.capture, executor->hooks.user);
}

static void release_context(struct filch_task *task) {
  if (!filch_task_has_context(task)) return;
  const filch_executor_hooks *hooks = &task->executor->hooks;
  if (hooks->release) CALL_USER(hooks->release, hooks->user, task->context);
}

void filch_task_unmake(struct filch_task *task) {
  release_context(task);
  if (filch_future_flags(&task->future) & FUTURE_DISPOSES) filch_executor_unpin(task->executor);
  free(task);
}

filch_task_view filch_job_view(struct filch_job job) {
  const struct filch_task *task = filch_task_in(job);
  if (!task) return (filch_task_view){.run = job.fn, .arg = job.arg};
  filch_task_view view = {.arg = task->arg};
  if (filch_task_kind(task)->shows == FILCH_SHOWS_RUN) view.run = (void (*)(void *))task->fn;
  if (filch_task_kind(task)->shows == FILCH_SHOWS_CALL) {
    view.call = (int (*)(void *, void **))task->fn;
  }
  return view;
}

/*
 * Starting a queued task makes its entry a tombstone. With `has_token` that entry has just left the
 * queue, so this also takes the tombstone back, unless the entry was metered and did so itself.
 */
static inline bool start(struct filch_task *task, bool has_token) {
  uint64_t state = filch_future_flags(&task->future);
  /* Even an unobserved task can be started by a helper, which finds it through a listener. */
  if (!filch_is_unobserved(state) || (state & FUTURE_HAS_LISTENERS)) {
    state = FETCH_OR(&task->future.state, FUTURE_STARTED, SEQ_CST);
  }
  assert((state & FUTURE_QUEUED) || !(state & FUTURE_METERED));
  bool wins = !(state & FUTURE_STARTED);
  int tombstones = wins - (has_token && !(state & FUTURE_METERED));
  if ((state & FUTURE_QUEUED) && tombstones)
    filch_injector_add_tombstones(task->executor->pool, tombstones);
  return wins;
}

bool filch_task_start(struct filch_task *task) { return start(task, true); }

bool filch_task_claim(struct filch_task *task) {
  uint64_t state = filch_future_flags(&task->future);
  return filch_is_unobserved(state) ? !(state & FUTURE_CLAIMED) : filch_future_claim(&task->future);
}

void filch_task_resolve(struct filch_task *task, int error, void *result) {
  filch_future *future = &task->future;
  if (filch_task_claim(task)) {
    filch_future_settle(future, filch_outcome_of_call(error, result));
  } else if (!error && result && future->destroy_value) {
    CALL_USER(future->destroy_value, result);
  }
}

void filch_task_stop(struct filch_task *task) {
  filch_future *future = &task->future;
  if (task->cleanup || filch_task_has_context(task)) {
    struct filch_body_context own;
    filch_body_context_enter(&own, task->executor, future);
    if (task->cleanup) CALL_USER(task->cleanup, task->arg);
    release_context(task);
    filch_body_context_leave(&own);
  }
  filch_future_stop(future);
}

void filch_task_clean_up(filch_future *future) { filch_task_stop(filch_task_of(future)); }

void filch_task_dispose(filch_future *future) {
  filch_executor_unpin(filch_task_of(future)->executor);
}

static int call_callable(const struct filch_task *task, void **result) {
  return ASK_USER((int (*)(void *, void **))task->fn, task->arg, result);
}

int filch_callable_call(struct filch_task *task) {
  void *result = NULL;
  int error = call_callable(task, &result);
  filch_task_resolve(task, error, result);
  return error;
}

const struct filch_task_kind filch_callable_kind = {
    .future = {FILCH_TASK_KIND, .size = sizeof(struct filch_task)},
    .call = filch_callable_call,
    .shows = FILCH_SHOWS_CALL};

/* Apart from their callers, so that a task without hooks needs no room for a view. */
__attribute__((noinline)) static void call_before(const filch_executor_hooks *hooks,
                                                  struct filch_job job) {
  filch_task_view view = filch_job_view(job);
  CALL_USER(hooks->before, hooks->user, &view);
}

__attribute__((noinline)) static void call_after(const filch_executor_hooks *hooks,
                                                 struct filch_job job, int error) {
  filch_task_view view = filch_job_view(job);
  CALL_USER(hooks->after, hooks->user, &view, error);
}

/* The usual submitted task. With no hook or cleanup it settles and stops at once. */
static inline void run_bare(struct filch_task *task, struct filch_worker *worker) {
  filch_executor *executor = task->executor;
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, &task->future);
  filch_body_context_bind(&own, executor, true);
  bool was_active = filch_count_start(worker);
  void *result = NULL;
  int error = call_callable(task, &result);
  if (UNLIKELY(error)) FETCH_ADD(&executor->failed, 1, RELAXED);
  filch_count_end(worker, was_active);
  filch_body_context_leave(&own);
  filch_future_finish(&task->future, filch_outcome_of_call(error, result));
}

static void call_with_hooks(struct filch_task *task, struct filch_worker *worker) {
  filch_executor *executor = task->executor;
  const filch_executor_hooks *hooks = executor ? &executor->hooks : &no_hooks;
  struct filch_job job = filch_job_of(task);
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, &task->future);
  if (executor && !(filch_future_flags(&task->future) & FUTURE_INLINE)) {
    filch_body_context_bind(&own, executor, worker);
  }
  void *previous = hooks->enter ? ASK_USER(hooks->enter, hooks->user, task->context) : NULL;
  bool was_active = worker && filch_count_start(worker);
  if (worker && hooks->before) call_before(hooks, job);

  int error = filch_task_kind(task)->call(task);
  if (error && executor) {
    FETCH_ADD(&executor->failed, 1, RELAXED);
    filch_task_view view = filch_job_view(job);
    if (hooks->error) CALL_USER(hooks->error, hooks->user, &view, error);
  }

  if (worker && hooks->after) call_after(hooks, job, error);
  if (worker) filch_count_end(worker, was_active);
  if (hooks->leave) CALL_USER(hooks->leave, hooks->user, previous);
  filch_body_context_leave(&own);
}

void filch_task_release(struct filch_task *task) {
  if (filch_task_kind(task)->release) filch_task_kind(task)->release(task);
  filch_future_unref(&task->future);
}

static void repeat_or_end(struct filch_task *task) {
  if (filch_task_kind(task)->repeat && filch_task_kind(task)->repeat(task)) return;
  filch_task_stop(task);
  filch_task_release(task);
}

void filch_task_miss_turn(struct filch_task *task) {
  if (!filch_task_start(task)) {
    filch_task_release(task);
    return;
  }
  FETCH_ADD(&task->executor->written_off, 1, RELAXED);
  repeat_or_end(task);
}

void filch_task_run(struct filch_task *task, struct filch_worker *worker) {
  bool is_bare = LOAD(&task->future.state, RELAXED) & FUTURE_BARE;
  if (UNLIKELY(!start(task, true))) {
    if (worker && !(filch_future_flags(&task->future) & FUTURE_QUEUED)) {
      FETCH_ADD(&task->executor->written_off, 1, RELAXED); /* cancelled on its way to this worker */
    }
    filch_task_release(task);
  } else if (is_bare && worker && filch_task_kind(task) == &filch_callable_kind) {
    run_bare(task, worker);
  } else {
    call_with_hooks(task, worker);
    repeat_or_end(task);
  }
}

void filch_executor_run(struct filch_client *client, struct filch_worker *worker,
                        struct filch_job job) {
  struct filch_task *task = filch_task_in(job);
  if (task) {
    filch_task_run(task, worker);
    filch_listeners_run();
    return;
  }
  const filch_executor_hooks *hooks = &filch_executor_of(client)->hooks;
  filch_count_start(worker);
  if (UNLIKELY(hooks->before)) call_before(hooks, job);
  CALL_USER(job.fn, job.arg);
  if (UNLIKELY(hooks->after)) call_after(hooks, job, 0);
  filch_count_end(worker, false);
}

void filch_task_job(void *task) {
  filch_task_run(task, NULL);
  filch_listeners_run();
}

void filch_metered_job(void *task) { filch_task_job(task); }

void filch_task_settle_unrun(struct filch_task *task, filch_status status) {
  filch_future *future = &task->future;
  uint64_t state = FETCH_OR(&future->state, FUTURE_STARTED | FUTURE_SKIPPED, SEQ_CST);
  assert(!(state & FUTURE_DROPPED));
  if (state & FUTURE_QUEUED) FETCH_ADD(&task->executor->written_off, 1, RELAXED);
  if (filch_future_claim(future)) {
    if (status == FILCH_CANCELLED) FETCH_OR(&future->state, FUTURE_CANCELLED, SEQ_CST);
    filch_future_settle(future, (filch_outcome){.status = status});
  }
}

void filch_task_drop(struct filch_task *task, filch_status status) {
  if (filch_task_start(task)) {
    filch_executor_note_drop(task->executor, filch_job_of(task), status);
    filch_task_settle_unrun(task, status);
    filch_task_stop(task);
  }
  filch_task_release(task);
}

bool filch_task_run_early(struct filch_task *task) {
  if (!start(task, false)) return false;
  call_with_hooks(task, filch_current_worker);
  return true;
}
