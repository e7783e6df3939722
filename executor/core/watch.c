/* A task with a timeout and callbacks, in one call that does all of it or nothing. */
#include <filch/schedule.h>

#include "executor/core/admission.h"
#include "executor/future/listener.h"
#include "executor/future/timeout.h"
#include "runtime/base/sized_struct.h"

struct watcher {
  filch_future future;
  struct filch_listener listener;
  filch_watch watch;
};

static void notify(struct filch_listener *listener) {
  const filch_watch *watch = &((struct watcher *)listener->owner)->watch;
  filch_future *task = filch_listener_take_source(listener);
  filch_outcome outcome = filch_future_outcome(task);
  if (outcome.status == FILCH_EXPIRED) {
    if (watch->on_timeout) watch->on_timeout(watch->user);
  } else if (outcome.status && watch->on_error) {
    watch->on_error(watch->user, outcome);
  }
  if (watch->on_completion) watch->on_completion(watch->user, outcome);
  filch_future_unref(task);
  filch_future_unref(listener->owner);
}

static const struct filch_future_kind watcher_kind = {.notify = notify, .calls_back = true};

/* False if its timeout has dropped it already, so that it counts as accepted. */
static bool take_back(struct filch_task *task, filch_status reason) {
  bool is_unstarted = filch_task_start(task);
  if (is_unstarted) {
    task->cleanup = NULL; /* the argument is still the caller's */
    filch_task_settle_unrun(task, reason);
    filch_task_stop(task);
  }
  filch_task_release(task);
  return is_unstarted;
}

/* The timeout starts first, so that it also ends a wait for room or a run on the caller. */
static filch_status submit_timed(filch_executor *executor, const filch_callable *callable,
                                 int64_t timeout_ns, filch_future **future) {
  struct filch_timeout *timeout = NULL;
  filch_status status = filch_callable_check(callable);
  if (!status) status = filch_executor_resolve(&executor);
  if (!status) status = filch_timeout_make(timeout_ns, &timeout);
  if (status) return status;
  struct filch_task *task = filch_callable_task(executor, callable, true);
  if (!task) {
    free(timeout);
    return filch_fail(FILCH_NO_MEMORY);
  }
  *future = &task->future;
  filch_timeout_start(timeout, *future, (filch_outcome){.status = FILCH_EXPIRED}, NULL);
  status = filch_admit(task->executor, filch_job_of(task));
  if (!status || !take_back(task, status)) return FILCH_OK;
  filch_future_release(*future);
  filch_listeners_run();
  return filch_fail(status);
}

static const struct filch_sized_struct sized_watch =
    FILCH_SIZED_STRUCT("watch", filch_watch, FILCH_WATCH_INIT, on_completion);

filch_status filch_submit_watched(filch_executor *executor, const filch_callable *callable,
                                  const filch_watch *watch, filch_future **future) {
  if (!watch) return filch_fail_null("watch");
  filch_watch room;
  watch = filch_sized_view(&sized_watch, watch, &room);
  if (!watch) return FILCH_INVALID;
  struct watcher *watcher =
      filch_future_allocate(sizeof *watcher, &watcher_kind, FUTURE_NO_BODY, 1, NULL);
  if (!watcher) return filch_fail(FILCH_NO_MEMORY);

  filch_future *task = NULL;
  filch_status status = watch->timeout_ns == FILCH_FOREVER
                            ? filch_submit_callable(executor, callable, &task)
                            : submit_timed(executor, callable, watch->timeout_ns, &task);
  if (status) {
    free(watcher);
    return status;
  }
  if (future) *future = filch_future_retain(task);
  watcher->watch = *watch;
  filch_listener_init(&watcher->listener, &watcher->future);
  filch_listener_attach(&watcher->listener, task);
  filch_listeners_run();
  return FILCH_OK;
}
