#include "executor/schedule/schedule.h"

#include <filch/schedule.h>

#include "executor/core/admission.h"
#include "executor/future/listener.h"
#include "executor/schedule/timetable.h"
#include "runtime/base/sized_struct.h"
#include "runtime/pool/phase.h"
#include "runtime/scheduler/callback_pool.h"

struct periodic_kind {
  struct filch_task_kind task;
  filch_cadence cadence;
};

static bool is_periodic(const struct filch_delayed *delayed) {
  return filch_task_kind(&delayed->task)->repeat != NULL;
}

static struct filch_timetable *timetable_of(const struct filch_delayed *delayed) {
  return delayed->task.executor->timetables[is_periodic(delayed)];
}

static bool is_swept(const struct filch_delayed *delayed) {
  return is_periodic(delayed) && ((const struct filch_periodic_task *)delayed)->next_swept;
}

/* The executor is shut down and has no scheduled task left, so its pool may end. */
static void finish_and_unlock(filch_executor *executor) {
  struct filch_timetable *delayed = executor->timetables[0], *periodic = executor->timetables[1];
  executor->timetables[0] = executor->timetables[1] = NULL;
  filch_timers_unlock();
  free(delayed);
  free(periodic);
  if (!executor->is_common) filch_pool_close(executor->pool); /* that pool has other work too */
  filch_pool_let_go(executor->pool);
}

static inline void count_down_and_unlock(filch_executor *executor, size_t amount) {
  size_t count = LOAD(&executor->scheduled, RELAXED);
  assert(amount == FILCH_ACCEPTING ? count & FILCH_ACCEPTING : count >= amount);
  STORE(&executor->scheduled, count - amount, RELAXED);
  if (LIKELY(count > amount)) {
    filch_timers_unlock();
  } else {
    finish_and_unlock(executor);
  }
}

void filch_schedule_close(filch_executor *executor) {
  filch_timers_lock();
  count_down_and_unlock(executor, FILCH_ACCEPTING);
}

size_t filch_schedule_count(const filch_executor *executor) {
  return LOAD(&executor->scheduled, RELAXED) / FILCH_ONE_SCHEDULED;
}

/* Under the clock's lock. Whoever makes this false takes that lock afterwards, to disarm. */
static bool is_wanted(const struct filch_delayed *delayed) {
  const filch_executor *executor = delayed->task.executor;
  if ((filch_future_flags(&delayed->task.future) & FUTURE_CLAIMED) || is_swept(delayed))
    return false;
  /* A delayed task is only asked about once it is due, and then only shutdown_now drops it. */
  return is_periodic(delayed) ? filch_timetable_is_kept(executor, true)
                              : !filch_executor_is_stopping(executor);
}

/* Uses up the run token of a task that is no longer wanted. */
static void drop(void *task) {
  bool is_stopping = filch_executor_is_stopping(((struct filch_task *)task)->executor);
  filch_task_drop(task, is_stopping ? FILCH_SHUT_DOWN : FILCH_CANCELLED);
  filch_listeners_run();
}

/* For the clock thread, which must not run the task's cleanup. */
static void abandon(struct filch_timer *timer) {
  filch_callback_pool_run_or_retry(timer, drop, &filch_delayed_of(timer)->task);
}

/* Under the clock's lock, for a task that is due: lets a shutdown find it if it is periodic. */
static void note_as_queued(struct filch_delayed *delayed) {
  if (!is_periodic(delayed)) return;
  struct filch_timer *timer = &delayed->timer, *head = &timetable_of(delayed)->queued;
  timer->expire = NULL;
  timer->next = head;
  timer->previous = head->previous;
  head->previous->next = timer;
  head->previous = timer;
}

enum place { WAITING, RETRYING, QUEUED };

/* For the holder of the run token. False if the task is unwanted, and the caller is to drop it. */
static bool put(struct filch_delayed *delayed, enum place place) {
  struct filch_timer *timer = &delayed->timer;
  filch_timers_lock();
  filch_timetable_unqueue(timer);
  assert(!timer->next);
  bool wanted = is_wanted(delayed);
  timer->expire = wanted ? filch_schedule_expire : abandon;
  if (wanted && place == WAITING) filch_timer_set_add(&timetable_of(delayed)->waiting, timer);
  if (wanted && place == RETRYING) filch_timer_set_retry(&timetable_of(delayed)->waiting, timer);
  if (wanted && place == QUEUED) note_as_queued(delayed);
  filch_timers_unlock();
  return wanted;
}

void filch_schedule_expire(struct filch_timer *timer) {
  struct filch_delayed *delayed = filch_delayed_of(timer);
  /* A shutdown may have swept since the clock took the timer, and so missed it. */
  if (is_periodic(delayed) && !put(delayed, QUEUED)) {
    abandon(timer);
    return;
  }
  filch_executor *executor = delayed->task.executor;
  filch_executor_pin(executor); /* the task may run and the executor end before this returns */
  filch_status status = filch_admit_accepted(&delayed->task);
  filch_executor_unpin(executor);
  if (status && !put(delayed, RETRYING)) abandon(timer);
}

static void withdraw(filch_future *future) {
  struct filch_delayed *delayed = (struct filch_delayed *)future;
  filch_timers_lock();
  if (delayed->timer.expire != filch_schedule_expire || !delayed->timer.next) {
    filch_timers_unlock();
    return;
  }
  filch_timer_set_remove(&timetable_of(delayed)->waiting, &delayed->timer);
  count_down_and_unlock(delayed->task.executor, FILCH_ONE_SCHEDULED);
  filch_future_unref(future);
}

static void release(struct filch_task *task) {
  filch_timers_lock();
  filch_timetable_unqueue(&((struct filch_delayed *)task)->timer);
  count_down_and_unlock(task->executor, FILCH_ONE_SCHEDULED);
}

/* Periodic tasks. */

static filch_cadence cadence_of(const struct filch_task *task) {
  return ((const struct periodic_kind *)task->future.kind)->cadence;
}

/* From here on a shutdown lets the run finish. False if it is too late for that. */
static bool begin_run(struct filch_delayed *delayed, int64_t period_ns, int64_t *missed) {
  filch_cadence cadence = cadence_of(&delayed->task);
  int64_t now = filch_now(), *due = &delayed->timer.deadline;
  filch_timers_lock();
  filch_timetable_unqueue(&delayed->timer);
  bool runs = !is_swept(delayed) && filch_timetable_is_kept(delayed->task.executor, true);
  *missed = cadence == FILCH_FIXED_RATE && now > *due ? (now - *due) / period_ns : 0;
  if (runs && cadence != FILCH_FIXED_DELAY) {
    *due = filch_clock_add(*due + *missed * period_ns, period_ns);
  }
  filch_timers_unlock();
  return runs;
}

static int call_periodic(struct filch_task *task) {
  struct filch_delayed *delayed = (struct filch_delayed *)task;
  int64_t period_ns = task->future.scratch, missed = 0;
  if (!begin_run(delayed, period_ns, &missed)) return 0;
  int error = ((int (*)(void *, uint64_t))task->fn)(task->arg, (uint64_t)missed);
  if (cadence_of(task) == FILCH_FIXED_DELAY) {
    int64_t due = filch_clock_add(filch_now(), period_ns);
    filch_timers_lock();
    delayed->timer.deadline = due;
    filch_timers_unlock();
  }
  if (error != FILCH_END_SERIES) return error;
  filch_task_resolve(task, 0, NULL);
  return 0;
}

/* After a turn that was discarded the deadline has not moved, so the task is due again at once. */
static bool repeat(struct filch_task *task) {
  _Atomic uint64_t *word = &task->future.state;
  uint64_t state = LOAD(word, SEQ_CST);
  do {
    if (state & (FUTURE_CLAIMED | FUTURE_SETTLED)) return false;
  } while (!CAS(word, &state, state & ~(uint64_t)(FUTURE_STARTED | FUTURE_QUEUED | FUTURE_METERED),
                SEQ_CST, SEQ_CST));
  RACE_POINT("periodic rearm");
  if (!put((struct filch_delayed *)task, WAITING)) drop(task);
  return true;
}

#define SCHEDULED_KIND(bytes, call, repeat, shows) \
  { {FILCH_TASK_KIND, .size = (bytes), .withdraw = withdraw}, call, repeat, release, shows }

static const struct filch_task_kind delayed_kind =
    SCHEDULED_KIND(sizeof(struct filch_delayed), filch_callable_call, NULL, FILCH_SHOWS_CALL);

/* They bypass the allocator, whose smallest block for one is twice its size. */
static const struct periodic_kind periodic_kinds[] = {
    {SCHEDULED_KIND(0, call_periodic, repeat, FILCH_SHOWS_ARG), FILCH_FIXED_RATE},
    {SCHEDULED_KIND(0, call_periodic, repeat, FILCH_SHOWS_ARG), FILCH_FIXED_RATE_CATCHING_UP},
    {SCHEDULED_KIND(0, call_periodic, repeat, FILCH_SHOWS_ARG), FILCH_FIXED_DELAY},
};

/* Scheduling. */

/* Lets go of the clock's lock meanwhile. */
static struct filch_timetable *make_timetable(void) {
  filch_timers_unlock();
  struct filch_timetable *made = calloc(1, sizeof *made);
  if (made) made->queued.next = made->queued.previous = &made->queued;
  filch_timers_lock();
  return made;
}

/* A shutdown changes the state before it takes the lock, so it refuses the task or finds it. */
static inline filch_status enter(struct filch_delayed *delayed, bool is_due,
                                 filch_future **future) {
  filch_executor *executor = delayed->task.executor;
  struct filch_timetable **timetable = &executor->timetables[is_periodic(delayed)];
  filch_timers_lock();
  struct filch_timetable *spare = UNLIKELY(!*timetable) ? make_timetable() : NULL;
  filch_status status = filch_executor_is_running(executor) ? FILCH_OK : FILCH_SHUT_DOWN;
  if (UNLIKELY(!*timetable) && !status) {
    *timetable = spare;
    spare = NULL;
    if (!*timetable) status = FILCH_NO_MEMORY;
  }
  if (!status) {
    STORE(&executor->scheduled, LOAD(&executor->scheduled, RELAXED) + FILCH_ONE_SCHEDULED, RELAXED);
    if (future) *future = &delayed->task.future;
    if (is_due) {
      note_as_queued(delayed);
    } else {
      filch_timer_set_add(&(*timetable)->waiting, &delayed->timer);
    }
  }
  filch_timers_unlock();
  if (UNLIKELY(spare)) free(spare);
  if (status == FILCH_SHUT_DOWN) FETCH_ADD(&executor->rejected, 1, RELAXED);
  return status ? filch_fail(status) : FILCH_OK;
}

static inline filch_status accept(struct filch_delayed *delayed, int64_t now, int64_t deadline,
                                  filch_future **future) {
  if (!delayed) return filch_fail(FILCH_NO_MEMORY);
  struct filch_task *task = &delayed->task;
  filch_status status = filch_pool_check_own(task->executor->pool);
  if (!status) status = filch_callback_pool_prepare();
  bool is_due = deadline <= now;
  delayed->timer =
      (struct filch_timer){.deadline = is_due ? now : deadline, .expire = filch_schedule_expire};
  if (!status) status = enter(delayed, is_due, future);
  if (status) {
    filch_task_unmake(task);
    return status;
  }
  /* One that is due keeps its place among the tasks that this thread submits. */
  if (is_due && filch_admit_accepted(task) && !put(delayed, WAITING)) drop(task);
  return FILCH_OK;
}

static filch_status schedule(filch_executor *executor, const filch_callable *callable, int64_t now,
                             int64_t deadline, filch_future **future) {
  filch_status status = filch_callable_check(callable);
  if (status) return status;
  struct filch_task_parts parts = filch_callable_parts(executor, callable, future != NULL);
  return accept(filch_task_create(sizeof(struct filch_delayed), &delayed_kind, &parts), now,
                deadline, future);
}

filch_status filch_schedule(filch_executor *executor, const filch_callable *callable,
                            int64_t delay_ns, filch_future **future) {
  int64_t now = filch_now();
  return schedule(executor, callable, now, filch_clock_add(now, delay_ns), future);
}

filch_status filch_schedule_at(filch_executor *executor, const filch_callable *callable,
                               int64_t deadline_ns, filch_future **future) {
  return schedule(executor, callable, filch_now(), deadline_ns, future);
}

static const struct filch_sized_struct sized_periodic =
    FILCH_SIZED_STRUCT("periodic", filch_periodic, FILCH_PERIODIC_INIT, cadence);

filch_status filch_schedule_periodic(filch_executor *executor, const filch_periodic *periodic,
                                     filch_future **future) {
  if (!periodic) return filch_fail_null("periodic");
  filch_periodic room;
  periodic = filch_sized_view(&sized_periodic, periodic, &room);
  if (!periodic) return FILCH_INVALID;
  if (!periodic->fn) return filch_fail_null("periodic.fn");
  if (periodic->period_ns <= 0) return INVALID("periodic.period_ns must be above 0");
  if ((unsigned)periodic->cadence > FILCH_FIXED_DELAY) {
    return INVALID("periodic.cadence is %d, which is no filch_cadence", (int)periodic->cadence);
  }
  /* It is shared even without a handle, since a shutdown may cancel it in the queue. */
  struct filch_task_parts parts = {.executor = filch_executor_or_common(executor),
                                   .flags = FUTURE_SHARED | (future ? FUTURE_HANDLE : 0),
                                   .fn = (void (*)(void))periodic->fn,
                                   .arg = periodic->arg,
                                   .cleanup = periodic->cleanup};
  struct filch_periodic_task *made =
      filch_task_create(sizeof *made, &periodic_kinds[periodic->cadence].task, &parts);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  int64_t now = filch_now();
  made->delayed.task.future.scratch = periodic->period_ns;
  made->next_swept = NULL;
  return accept(&made->delayed, now, filch_clock_add(now, periodic->initial_delay_ns), future);
}

filch_status filch_future_get_delay(filch_future *future, int64_t *delay_ns) {
  filch_status status = filch_future_check(future, "future");
  if (status) return status;
  if (!delay_ns) return filch_fail_null("delay_ns");
  if (future->kind->withdraw != withdraw) {
    return INVALID("future is not that of a delayed or periodic task");
  }
  if (filch_future_flags(future) & FUTURE_SETTLED) return filch_fail(FILCH_ALREADY_SETTLED);
  const struct filch_timer *timer = &((struct filch_delayed *)future)->timer;
  filch_timers_lock();
  int64_t due = timer->expire == abandon ? filch_now() : timer->deadline; /* not a retry's time */
  filch_timers_unlock();
  *delay_ns = due == FILCH_FOREVER ? FILCH_FOREVER : due - filch_now();
  return FILCH_OK;
}
