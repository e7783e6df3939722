/*
 * Dropping the tasks that a shutdown does not keep. A cleanup or a stage of one may wait for
 * another, so a sweep settles all their futures before it runs any of those.
 */
#include "executor/core/backlog.h"
#include "executor/future/listener.h"
#include "executor/schedule/schedule.h"
#include "executor/schedule/timetable.h"

struct sweep {
  filch_executor *executor;
  void (*report)(void *user, const filch_task_view *task);
  void *user;
  struct filch_timer *first, **end;   /* disarmed tasks, with their run tokens, linked by `next` */
  struct filch_periodic_task *queued; /* a reference to each; their run tokens stay in the queue */
  void *dropped, **dropped_end;       /* tasks to clean up, linked by their unused `value` */
  struct filch_due_listeners listeners; /* of those, kept from flushes by hooks and reports */
};

static void swap_due_listeners(struct sweep *sweep) {
  struct filch_due_listeners own = filch_due;
  filch_due = sweep->listeners;
  sweep->listeners = own;
}

/* Reports and settles a job that has left the queue or the clock, unless it has been cancelled. */
static void drop(struct sweep *sweep, struct filch_job job, filch_status reason) {
  struct filch_task *task = filch_task_in(job);
  if (!task) FETCH_ADD(&sweep->executor->written_off, 1, RELAXED);
  /* Starting it keeps a cancel from running its cleanup while it is being reported. */
  if (task && !filch_task_start(task)) {
    filch_task_release(task);
    return;
  }
  if (sweep->report) {
    filch_task_view view = filch_job_view(job);
    sweep->report(sweep->user, &view);
  }
  filch_executor_note_drop(sweep->executor, job, reason);
  if (!task) return;
  swap_due_listeners(sweep);
  filch_task_settle_unrun(task, reason);
  swap_due_listeners(sweep);
  task->future.value = NULL;
  *sweep->dropped_end = task;
  sweep->dropped_end = &task->future.value;
}

static void clean_up_dropped(struct sweep *sweep) {
  if (sweep->listeners.first) sweep->listeners.first->previous = sweep->listeners.last;
  filch_listeners_enqueue(sweep->listeners.first);
  for (struct filch_task *task = sweep->dropped, *next; task; task = next) {
    next = task->future.value;
    filch_task_stop(task);
    filch_task_release(task);
  }
  filch_listeners_run();
}

/* For a task that the sweep holds, and that is to run after all. */
static void expire_swept(struct filch_timer *timer) {
  filch_timers_lock();
  timer->expire = filch_schedule_expire;
  filch_timers_unlock();
  filch_schedule_expire(timer);
}

/* Each of these takes one task, or returns false. */

static bool take_waiting(struct sweep *sweep, struct filch_timetable *timetable) {
  struct filch_timer *timer = filch_timer_set_take_any(&timetable->waiting);
  if (!timer) return false;
  timer->expire = expire_swept;
  *sweep->end = timer;
  sweep->end = &timer->next;
  return true;
}

/* After shutdown_now, whoever takes a task from the queue drops it. */
static bool take_queued(struct sweep *sweep, struct filch_timetable *timetable) {
  struct filch_timer *timer = timetable->queued.previous;
  if (timer == &timetable->queued || filch_executor_is_stopping(sweep->executor)) return false;
  filch_timetable_unqueue(timer);
  struct filch_periodic_task *periodic = (struct filch_periodic_task *)filch_delayed_of(timer);
  filch_future_ref(&periodic->delayed.task.future);
  periodic->next_swept = sweep->queued ? sweep->queued : periodic;
  sweep->queued = periodic;
  return true;
}

/* Holds the clock's lock for only a few tasks at a time. */
static void collect(struct sweep *sweep, bool is_periodic) {
  filch_timers_lock();
  for (size_t taken = 1; !filch_timetable_is_kept(sweep->executor, is_periodic); taken++) {
    struct filch_timetable *timetable = sweep->executor->timetables[is_periodic];
    if (!timetable || !(take_waiting(sweep, timetable) || take_queued(sweep, timetable))) break;
    if (taken % FILCH_WHEEL_STEPS == 0) filch_timers_yield_lock();
  }
  filch_timers_unlock();
}

/* As in Java, only shutdown_now drops a delayed task that is due, even if the clock is behind. */
static bool is_reprieved(struct filch_timer *timer, int64_t now) {
  const struct filch_task *task = &filch_delayed_of(timer)->task;
  return timer->deadline <= now && !filch_task_kind(task)->repeat &&
         !filch_executor_is_stopping(task->executor);
}

/* Orders the disarmed tasks by deadline, and hands those that are to run to the executor. */
__attribute__((noinline)) static void sort(struct sweep *sweep, int64_t now) {
  struct filch_timer_wheel wheel = {0};
  for (struct filch_timer *timer = sweep->first, *next; timer; timer = next) {
    next = timer->next;
    filch_wheel_add(&wheel, timer);
  }
  sweep->first = NULL;
  sweep->end = &sweep->first;
  while (!filch_wheel_is_empty(&wheel)) {
    struct filch_timer *timer = filch_wheel_pop(&wheel, FILCH_FOREVER);
    if (!timer) continue;
    if (is_reprieved(timer, now)) {
      expire_swept(timer);
    } else {
      *sweep->end = timer;
      sweep->end = &timer->next;
    }
  }
}

/* Cancels all, and then winds them up. One that has begun is left for its worker to drop. */
static void cancel_queued(const struct sweep *sweep) {
  filch_future *cancelled = NULL; /* linked by `carrier`, which is the claimer's to write */
  for (struct filch_periodic_task *periodic = sweep->queued, *next; periodic; periodic = next) {
    next = periodic->next_swept == periodic ? NULL : periodic->next_swept;
    filch_future *future = &periodic->delayed.task.future;
    if (filch_future_cancel_unstarted(future)) {
      future->carrier = cancelled;
      cancelled = future;
    } else {
      filch_future_unref(future);
    }
  }
  for (filch_future *next; cancelled; cancelled = next) {
    next = cancelled->carrier;
    filch_executor_note_drop(sweep->executor, filch_job_of(filch_task_of(cancelled)),
                             FILCH_CANCELLED);
    filch_future_wind_up(cancelled);
    filch_future_unref(cancelled);
  }
}

void filch_sweep(filch_executor *executor, bool drains,
                 void (*report)(void *user, const filch_task_view *task), void *user) {
  struct sweep sweep = {executor, report, user, .end = &sweep.first, .dropped_end = &sweep.dropped};
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, NULL);
  if (drains) {
    for (struct filch_job job; filch_backlog_take(executor, &job);) {
      drop(&sweep, job, FILCH_SHUT_DOWN);
    }
    filch_eventcount_notify(filch_injector_room(executor->pool)); /* for workers that stood aside */
  }
  collect(&sweep, false);
  collect(&sweep, true);
  if (sweep.first) sort(&sweep, filch_now());
  filch_status reason = filch_executor_is_stopping(executor) ? FILCH_SHUT_DOWN : FILCH_CANCELLED;
  for (struct filch_timer *timer = sweep.first, *next; timer; timer = next) {
    next = timer->next;
    drop(&sweep, filch_job_of(&filch_delayed_of(timer)->task), reason);
  }
  cancel_queued(&sweep);
  clean_up_dropped(&sweep);
  filch_body_context_leave(&own);
}
