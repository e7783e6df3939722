/*
 * Dropping the scheduled tasks that a shutdown does not keep. A sweep first collects them, holding
 * the clock's lock for a few at a time, and then drops them all with no lock.
 */
#include "executor/future/body_context.h"
#include "executor/future/cancel.h"
#include "executor/future/listener.h"
#include "executor/schedule/schedule.h"
#include "executor/schedule/timetable.h"

struct sweep {
  filch_executor *executor;
  struct filch_timer *first, **end;   /* disarmed tasks, with their tickets, listed by `next` */
  struct filch_periodic_task *queued; /* a reference to each; their tickets stay in the queue */
};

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

/* Returns those that it has cancelled, to be wound up. A worker that has taken one drops it. */
static struct filch_periodic_task *cancel_queued(const struct sweep *sweep) {
  struct filch_periodic_task *cancelled = NULL;
  for (struct filch_periodic_task *periodic = sweep->queued, *next; periodic; periodic = next) {
    next = periodic->next_swept == periodic ? NULL : periodic->next_swept;
    struct filch_task *task = &periodic->delayed.task;
    if (!filch_future_cancel_unstarted(&task->future)) {
      filch_future_unref(&task->future);
      continue;
    }
    task->future.carrier = cancelled ? &cancelled->delayed.task.future : NULL; /* its claimer's */
    cancelled = periodic;
  }
  return cancelled;
}

static void wind_up(filch_executor *executor, filch_future *cancelled) {
  for (filch_future *next; cancelled; cancelled = next) {
    next = cancelled->carrier;
    filch_executor_note_drop(executor, (struct filch_job){filch_task_job, cancelled},
                             FILCH_CANCELLED);
    filch_future_wind_up(cancelled);
    filch_future_unref(cancelled);
  }
}

void filch_schedule_drop_unwanted(struct filch_drops *drops) {
  filch_executor *executor = drops->executor;
  struct sweep sweep = {.executor = executor, .end = &sweep.first};
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, NULL);
  collect(&sweep, false);
  collect(&sweep, true);
  if (sweep.first) sort(&sweep, filch_now());
  filch_status reason = filch_executor_is_stopping(executor) ? FILCH_SHUT_DOWN : FILCH_CANCELLED;
  for (struct filch_timer *timer = sweep.first, *next; timer; timer = next) {
    next = timer->next;
    filch_drops_add(drops, (struct filch_job){filch_task_job, &filch_delayed_of(timer)->task},
                    reason);
  }
  wind_up(executor, (filch_future *)cancel_queued(&sweep));
  filch_drops_finish(drops);
  filch_body_context_leave(&own);
}
