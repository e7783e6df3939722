/*
 * Where an executor's scheduled tasks wait. It has one timetable for delayed tasks and one for
 * periodic ones, since a shutdown treats each lot alike. Each is made on first use, and freed when
 * the executor is shut down and has no scheduled task left. All of it is under the clock's lock.
 */
#ifndef FILCH_EXECUTOR_SCHEDULE_TIMETABLE_H
#define FILCH_EXECUTOR_SCHEDULE_TIMETABLE_H

#include "executor/core/task.h"
#include "runtime/time/timers.h"

struct filch_timetable {
  struct filch_timer_set waiting;
  struct filch_timer queued; /* heads a ring of periodic tasks that are due and have not begun */
};

/*
 * While it has its run token, it keeps its executor from terminating. Its timer says where it is:
 *
 *   `expire`                `next`   the task is
 *   filch_schedule_expire   set      in `waiting`
 *   NULL                    set      in `queued`
 *   either                  NULL     with the clock, a queue or a worker
 *   expire_swept            any      held by a sweep, which uses its links without the lock
 *   abandon                 any      being dropped, by a thread that now owns the whole timer
 */
struct filch_delayed {
  struct filch_task task;
  struct filch_timer timer;
};

struct filch_periodic_task {
  struct filch_delayed delayed;
  /* Set for good by a sweep that finds it in `queued`. The last of a list points to itself. */
  struct filch_periodic_task *next_swept;
};

_Static_assert(sizeof(struct filch_periodic_task) <= 128, "as docs/scheduling.md promises");

void filch_schedule_expire(struct filch_timer *timer); /* called without the lock */

static inline struct filch_delayed *filch_delayed_of(struct filch_timer *timer) {
  return CONTAINER_OF(timer, struct filch_delayed, timer);
}

/* Whether the executor's state and settings let it go on with delayed or with periodic tasks. */
static inline bool filch_timetable_is_kept(const filch_executor *executor, bool is_periodic) {
  if (filch_executor_is_running(executor)) return true;
  return !filch_executor_is_stopping(executor) &&
         LOAD(is_periodic ? &executor->keeps_periodic : &executor->keeps_delayed, SEQ_CST);
}

/* Does nothing unless the task is in `queued`. */
static inline void filch_timetable_unqueue(struct filch_timer *timer) {
  if (timer->expire || !timer->next) return;
  timer->previous->next = timer->next;
  timer->next->previous = timer->previous;
  timer->next = NULL;
}

#endif
