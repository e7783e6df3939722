/* An executor's part in its workers' loop. */

#include "executor/core/backlog.h"
#include "executor/core/task.h"
#include "executor/future/body_context.h"
#include "executor/future/listener.h"
#include "runtime/context/user_call.h"
#include "runtime/rcu/rcu.h"

static bool claim_for_worker(struct filch_client *client, const struct filch_queue_peek *peek) {
  filch_executor *executor = filch_executor_of(client);
  if (LIKELY(!filch_executor_is_stopping(executor))) return filch_backlog_claim(executor, peek);
  filch_injector_stand_aside(executor->pool); /* what is queued is for shutdown_now to report */
  return false;
}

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

static inline bool before(filch_executor *executor, struct filch_worker *worker,
                          struct filch_job job) {
  bool was_active = filch_count_start(worker);
  if (UNLIKELY(executor->hooks.before)) call_before(&executor->hooks, job);
  return was_active;
}

static inline void after(filch_executor *executor, struct filch_worker *worker,
                         struct filch_job job, int error, bool was_active) {
  if (UNLIKELY(executor->hooks.after)) call_after(&executor->hooks, job, error);
  filch_count_end(worker, was_active);
}

bool filch_executor_before(filch_executor *executor, struct filch_worker *worker,
                           struct filch_job job) {
  return before(executor, worker, job);
}

void filch_executor_after(filch_executor *executor, struct filch_worker *worker,
                          struct filch_job job, int error, bool was_active) {
  after(executor, worker, job, error, was_active);
}

static void run(struct filch_client *client, struct filch_worker *worker, struct filch_job job) {
  struct filch_task *task = filch_task_in(job);
  if (task) {
    filch_task_run(task, worker);
    filch_listeners_run();
    return;
  }
  filch_executor *executor = filch_executor_of(client);
  before(executor, worker, job);
  CALL_USER(job.fn, job.arg);
  after(executor, worker, job, 0, false);
}

static void announce(struct filch_client *client, enum filch_pool_event event) {
  filch_executor *executor = filch_executor_of(client);
  const filch_executor_hooks *hooks = &executor->hooks;
  void (*hook)(void *) = event == FILCH_THREAD_STARTED   ? hooks->thread_start
                         : event == FILCH_THREAD_LEAVING ? hooks->thread_exit
                                                         : hooks->terminated;
  filch_executor_fn *resume = LOAD(&executor->resume_monitors, SEQ_CST); /* against may_pause */
  if (resume && event == FILCH_THREAD_STARTED) resume(executor);
  if (!hook) return;
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, NULL);
  CALL_USER(hook, hooks->user);
  filch_body_context_leave(&own);
}

void filch_executor_note_drop(const filch_executor *executor, struct filch_job job,
                              filch_status reason) {
  if (LIKELY(!executor->hooks.dropped)) return;
  filch_task_view view = filch_job_view(job);
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, NULL);
  CALL_USER(executor->hooks.dropped, executor->hooks.user, &view, reason);
  filch_body_context_leave(&own);
}

static void dispose(struct filch_client *client) {
  filch_executor *executor = filch_executor_of(client);
  pthread_mutex_destroy(&executor->config_lock);
  pthread_mutex_destroy(&executor->room_lock);
  filch_rcu_defer_free(&executor->rcu); /* a cancel may still be writing off its task */
}

static void disinherit(struct filch_client *client) {
  filch_executor *executor = filch_executor_of(client);
  STORE(&executor->state, FILCH_EXECUTOR_STOP, RELAXED);
  executor->hooks = (filch_executor_hooks){0};
}

static filch_status admit(struct filch_client *client, struct filch_job job) {
  return filch_execute(filch_executor_of(client), job.fn, job.arg);
}

const struct filch_client filch_executor_client = {claim_for_worker, run,        announce,
                                                   dispose,          disinherit, admit};
