#include "executor/get/in_place.h"

#include "executor/future/listener.h"
#include "runtime/pool/threads.h"

bool filch_is_queued_on(const filch_executor *executor, filch_future *future) {
  const struct filch_task *task = filch_task_of(future);
  return filch_is_queued(filch_future_flags(future)) && task->executor == executor &&
         !filch_task_kind(task)->repeat && !filch_executor_is_stopping(executor);
}

bool filch_stack_has_quarters(size_t quarters) {
  const struct filch_worker *worker = filch_current_worker;
  return filch_worker_stack_left(worker) >
         filch_pool_stack_size(filch_worker_pool(worker)) / 4 * quarters;
}

/* A cleanup comes after its future has settled, so the waiter does not need it. */
static bool has_cleanup(filch_future *future) {
  const struct filch_task *task = filch_task_of(future);
  return task->cleanup || filch_task_has_context(task);
}

/* The way back up a path, as its futures settle. */
struct ascent {
  const struct filch_path_step *steps;
  size_t place;
};

/* Whether a listener may run on the waiter: it calls no user code, or the waiter needs it. */
static bool is_harmless(struct filch_listener *listener, void *context) {
  struct ascent *ascent = context;
  filch_future *owner = listener->owner;
  const struct filch_path_step *steps = ascent->steps;
  if (ascent->place > 0 && owner == steps[ascent->place - 1].future) ascent->place--;
  if (!owner->kind->calls_back) return true;
  if (owner != steps[ascent->place].future) return false;
  return (filch_future_flags(owner) & (FUTURE_BARE | FUTURE_INLINE)) != FUTURE_INLINE ||
         !has_cleanup(owner);
}

static void stop_and_unref(void *task, void *unused) {
  (void)unused;
  filch_task_stop(task);
  filch_future_unref(task);
  filch_listeners_run();
}

void filch_run_in_place(const struct filch_path_step *steps, size_t length) {
  filch_future *future = steps[length - 1].future;
  struct filch_task *task = filch_task_of(future);
  filch_float_state hosts = filch_task_float_mode_set();
  bool was_running = filch_due.is_running;
  filch_due.is_running = false;
  bool has_run = filch_task_run_early(task);
  filch_due.is_running = was_running;
  filch_float_state_set(hosts);
  if (!has_run) return;

  if (filch_due.first)
    filch_listeners_flush_while(is_harmless, &(struct ascent){steps, length - 1});
  if (LIKELY(!has_cleanup(future))) {
    filch_task_stop(task);
    return;
  }
  filch_future_ref(future);
  if (!filch_hand_over(stop_and_unref, task, NULL)) stop_and_unref(task, NULL);
}

static void stand_in(void *future) {
  struct filch_task *task = filch_task_of(future);
  if (filch_is_queued_on(filch_own_executor(), future) && filch_task_run_early(task)) {
    filch_task_stop(task);
  }
  filch_future_unref(future);
  filch_listeners_run();
}

filch_status filch_run_on_stand_in(filch_executor *executor, filch_future *future) {
  filch_future_ref(future);
  filch_status status = filch_threads_start(executor->pool, FILCH_START_STAND_IN,
                                            (struct filch_job){stand_in, future});
  if (status) filch_future_unref(future);
  return status;
}
