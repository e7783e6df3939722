/* A task with a timeout and callbacks, in one call that does all of it or nothing. */
#include <filch/schedule.h>
#include <stdlib.h>

#include "executor/link.h"
#include "executor/timeout.h"
#include "runtime/status.h"

struct watcher {
  filch_future future;
  struct filch_link link;
  filch_watch watch;
};

static void notify(struct filch_link *link) {
  const filch_watch *watch = &((struct watcher *)link->owner)->watch;
  filch_future *task = filch_link_take_source(link);
  filch_outcome outcome = filch_future_outcome(task);
  if (outcome.status == FILCH_EXPIRED) {
    if (watch->on_timeout) watch->on_timeout(watch->user);
  } else if (outcome.status && watch->on_error) {
    watch->on_error(watch->user, outcome);
  }
  if (watch->on_completion) watch->on_completion(watch->user, outcome);
  filch_future_unref(task);
  filch_future_unref(link->owner);
}

static const struct filch_future_kind watcher_kind = {.notify = notify};

filch_status filch_submit_watched(filch_executor *executor, const filch_callable *callable,
                                  const filch_watch *watch, filch_future **future) {
  if (!watch) return filch_fail_null("watch");
  filch_status status = filch_check_size(watch->size, sizeof *watch, "watch", "FILCH_WATCH_INIT");
  if (status) return status;
  struct watcher *watcher =
      filch_future_allocate(sizeof *watcher, &watcher_kind, FUTURE_NO_BODY, 1, NULL);
  if (!watcher) return filch_fail(FILCH_NO_MEMORY);

  struct filch_timeout *timeout = NULL;
  filch_future *task = NULL;
  if (watch->timeout_ns != FILCH_FOREVER) status = filch_timeout_make(watch->timeout_ns, &timeout);
  if (!status) status = filch_submit_callable(executor, callable, &task);
  if (status) {
    free(timeout);
    free(watcher);
    return status;
  }
  if (timeout) filch_timeout_start(timeout, task, (filch_outcome){.status = FILCH_EXPIRED}, NULL);
  if (future) *future = filch_future_retain(task);
  watcher->watch = *watch;
  filch_link_init(&watcher->link, &watcher->future);
  filch_link_attach(&watcher->link, task);
  filch_links_run();
  return FILCH_OK;
}
