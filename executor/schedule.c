#include "executor/schedule.h"

#include <filch/schedule.h>

#include "executor/admission.h"
#include "executor/link.h"
#include "executor/relay.h"
#include "executor/scope.h"
#include "executor/submit.h"
#include "runtime/container_of.h"
#include "runtime/status.h"

/* While it has its ticket, it keeps its executor from terminating. */
struct delayed {
  struct filch_task task;
  struct filch_timer timer;
};

struct periodic {
  struct delayed delayed;
  int64_t due; /* unlike the timer's deadline, it stays on the grid when an expiry is retried */
};

struct periodic_kind {
  struct filch_task_kind task;
  filch_cadence cadence;
};

static struct delayed *delayed_of(struct filch_timer *timer) {
  return CONTAINER_OF(timer, struct delayed, timer);
}

/*
 * An executor's `scheduled` counts tasks in steps of two, and is odd until it is shut down. It is
 * written under the clock's lock, which arming and disarming take anyway.
 */
enum { ACCEPTING = 1, ONE_TASK = 2 };

void filch_schedule_open(filch_executor *executor) {
  atomic_init(&executor->scheduled, ACCEPTING);
  filch_crew_hold(executor->pool); /* until that count reaches zero */
}

static inline void count_down_and_unlock(filch_executor *executor, size_t amount) {
  size_t left = LOAD(&executor->scheduled, RELAXED) - amount;
  STORE(&executor->scheduled, left, RELAXED);
  filch_timers_unlock();
  if (LIKELY(left > 0)) return;
  if (!executor->is_common) filch_crew_close(executor->pool); /* that pool has other work too */
  filch_crew_let_go(executor->pool);
}

void filch_schedule_close(filch_executor *executor) {
  filch_timers_lock();
  count_down_and_unlock(executor, ACCEPTING);
}

size_t filch_schedule_count(const filch_executor *executor) {
  return LOAD(&executor->scheduled, RELAXED) / ONE_TASK;
}

/* Why the executor will not have the task any more, if it will not. */
static filch_status reason_to_drop(const struct filch_task *task) {
  filch_executor *executor = task->executor;
  if (filch_executor_is_running(executor)) return FILCH_OK;
  if (filch_executor_is_stopping(executor)) return FILCH_SHUT_DOWN;
  bool repeats = filch_task_kind(task)->repeat != NULL;
  return LOAD(repeats ? &executor->keeps_periodic : &executor->keeps_delayed, SEQ_CST)
             ? FILCH_OK
             : FILCH_CANCELLED;
}

static bool is_wanted(struct filch_timer *timer) {
  struct filch_task *task = &delayed_of(timer)->task;
  return !(filch_future_flags(&task->future) & FUTURE_CLAIMED) && !reason_to_drop(task);
}

static void drop(void *context) {
  struct filch_task *task = context;
  filch_task_drop(task,
                  filch_executor_is_stopping(task->executor) ? FILCH_SHUT_DOWN : FILCH_CANCELLED);
  filch_links_run();
}

static void arm(struct delayed *delayed) {
  if (!filch_timer_arm(&delayed->timer, is_wanted)) drop(&delayed->task);
}

static void expire(struct filch_timer *timer) {
  struct filch_task *task = &delayed_of(timer)->task;
  filch_executor *executor = task->executor;
  filch_executor_pin(executor); /* the task may run and the executor end before this returns */
  filch_status status = filch_admit_accepted(task);
  filch_executor_unpin(executor);
  if (status == FILCH_SHUT_DOWN) {
    filch_relay(timer, drop, task);
  } else if (status) {
    filch_relay_retry(timer);
  }
}

static void withdraw(filch_future *future) {
  struct delayed *delayed = (struct delayed *)future;
  filch_timers_lock();
  if (!filch_timers_remove(&delayed->timer)) {
    filch_timers_unlock();
    return;
  }
  count_down_and_unlock(delayed->task.executor, ONE_TASK);
  filch_future_unref(future);
}

static void retire(struct filch_task *task) {
  filch_timers_lock();
  count_down_and_unlock(task->executor, ONE_TASK);
}

/* Periodic tasks. */

static filch_cadence cadence_of(const struct filch_task *task) {
  return ((const struct periodic_kind *)task->future.kind)->cadence;
}

static int call_periodic(struct filch_task *task) {
  int64_t period_ns = task->future.scratch;
  int64_t *due = &((struct periodic *)task)->due;
  if (reason_to_drop(task)) return 0;
  int64_t late = filch_now() - *due;
  int64_t missed = cadence_of(task) == FILCH_FIXED_RATE && late > 0 ? late / period_ns : 0;
  *due = filch_clock_add(*due + missed * period_ns, period_ns);

  int error = ((int (*)(void *, uint64_t))task->fn)(task->arg, (uint64_t)missed);
  if (cadence_of(task) == FILCH_FIXED_DELAY) *due = filch_clock_add(filch_now(), period_ns);
  ((struct delayed *)task)->timer.deadline = *due;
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
  arm((struct delayed *)task);
  return true;
}

#define SCHEDULED_KIND(size, call, repeat, shows) \
  { {size, NULL, withdraw, NULL, false, 0}, call, repeat, retire, shows }

static const struct filch_task_kind delayed_kind =
    SCHEDULED_KIND(sizeof(struct delayed), filch_callable_call, NULL, FILCH_SHOWS_CALL);

/* They are not recycled, since the block that holds one is twice its size. */
static const struct periodic_kind periodic_kinds[] = {
    {SCHEDULED_KIND(0, call_periodic, repeat, FILCH_SHOWS_ARG), FILCH_FIXED_RATE},
    {SCHEDULED_KIND(0, call_periodic, repeat, FILCH_SHOWS_ARG), FILCH_FIXED_RATE_CATCHING_UP},
    {SCHEDULED_KIND(0, call_periodic, repeat, FILCH_SHOWS_ARG), FILCH_FIXED_DELAY},
};

/* Shutting down. */

struct sweep {
  filch_executor *executor;
  const struct filch_reporter *reporter;
};

static bool is_unwanted(struct filch_timer *timer, void *context) {
  const struct sweep *sweep = context;
  if (timer->expire != expire) return false;
  const struct filch_task *task = &delayed_of(timer)->task;
  return task->executor == sweep->executor && reason_to_drop(task);
}

static void drop_swept(struct filch_timer *timer, void *context) {
  const struct sweep *sweep = context;
  struct filch_task *task = &delayed_of(timer)->task;
  if (sweep->reporter) {
    filch_lifecycle_drop(sweep->executor, (struct filch_job){filch_task_job, task},
                         sweep->reporter);
  } else {
    drop(task);
  }
}

void filch_schedule_drop_unwanted(filch_executor *executor, const struct filch_reporter *reporter) {
  filch_timers_lock();
  size_t count = filch_schedule_count(executor);
  filch_timers_unlock();
  if (count == 0) return;
  struct filch_scope scope;
  filch_scope_enter(&scope, executor, NULL);
  filch_timers_disarm_if(is_unwanted, drop_swept, &(struct sweep){executor, reporter});
  filch_scope_leave(&scope);
}

/* Scheduling. */

/* A shutdown changes the state before it takes the lock, so it refuses the task or finds it. */
static filch_status count_and_arm(struct delayed *delayed, bool arms, filch_future **future) {
  filch_executor *executor = delayed->task.executor;
  filch_timers_lock();
  size_t count = LOAD(&executor->scheduled, RELAXED);
  bool accepts = filch_executor_is_running(executor);
  if (accepts) {
    STORE(&executor->scheduled, count + ONE_TASK, RELAXED);
    if (future) *future = &delayed->task.future;
    if (arms) filch_timers_add(&delayed->timer);
  }
  filch_timers_unlock();
  if (accepts) return FILCH_OK;
  FETCH_ADD(&executor->rejected, 1, RELAXED);
  return filch_fail(FILCH_SHUT_DOWN);
}

static inline filch_status accept(struct delayed *delayed, int64_t now, int64_t deadline,
                                  filch_future **future) {
  if (!delayed) return filch_fail(FILCH_NO_MEMORY);
  struct filch_task *task = &delayed->task;
  filch_status status = filch_pool_check_own(task->executor->pool);
  if (!status) status = filch_relay_prepare();
  delayed->timer =
      (struct filch_timer){.deadline = deadline > now ? deadline : now, .expire = expire};
  if (!status) status = count_and_arm(delayed, deadline > now, future);
  if (status) {
    filch_task_unmake(task);
    return status;
  }
  /* One that is due keeps its place among the tasks that this thread submits. */
  if (deadline <= now && filch_admit_accepted(task)) arm(delayed);
  return FILCH_OK;
}

static filch_status schedule(filch_executor *executor, const filch_callable *callable, int64_t now,
                             int64_t deadline, filch_future **future) {
  filch_status status = filch_callable_check(callable);
  if (status) return status;
  struct filch_task_parts parts = filch_callable_parts(executor, callable, future != NULL);
  return accept(filch_task_create(sizeof(struct delayed), &delayed_kind, &parts), now, deadline,
                future);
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

static filch_status check_periodic(const filch_periodic *periodic) {
  filch_status status =
      filch_check_size(periodic->size, sizeof *periodic, "periodic", "FILCH_PERIODIC_INIT");
  if (status) return status;
  if (!periodic->fn) return filch_fail_null("periodic.fn");
  if (periodic->period_ns <= 0) {
    return filch_fail_because(FILCH_INVALID, "periodic.period_ns must be above 0");
  }
  if ((unsigned)periodic->cadence <= FILCH_FIXED_DELAY) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID, "periodic.cadence is %d, which is no filch_cadence",
                            (int)periodic->cadence);
}

filch_status filch_schedule_periodic(filch_executor *executor, const filch_periodic *periodic,
                                     filch_future **future) {
  if (!periodic) return filch_fail_null("periodic");
  filch_status status = check_periodic(periodic);
  if (status) return status;
  struct filch_task_parts parts = {.executor = filch_executor_or_common(executor),
                                   .flags = future ? FUTURE_HANDLE : 0,
                                   .fn = (void (*)(void))periodic->fn,
                                   .arg = periodic->arg,
                                   .cleanup = periodic->cleanup};
  struct periodic *made =
      filch_task_create(sizeof *made, &periodic_kinds[periodic->cadence].task, &parts);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  int64_t now = filch_now();
  made->delayed.task.future.scratch = periodic->period_ns;
  made->due = filch_clock_add(now, periodic->initial_delay_ns);
  return accept(&made->delayed, now, made->due, future);
}
