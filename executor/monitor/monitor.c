#include "executor/monitor/monitor.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/pool/wait.h"
#include "runtime/scheduler/callback_pool.h"
#include "runtime/scheduler/snapshot.h"

/* For finalising, which waits for stopped monitors to leave the clock and the callback pool. */
static _Atomic size_t monitor_count;
static struct filch_eventcount none_left;

static struct filch_monitor *monitor_of(struct filch_timer *timer) {
  return CONTAINER_OF(timer, struct filch_monitor, timer);
}

static void let_go(struct filch_monitor *monitor, unsigned holds) {
  unsigned holders = FETCH_SUB(&monitor->holders, holds, ACQ_REL); /* all uses precede the free */
  assert(holders >= holds);
  if (holders > holds) return;
  filch_executor_unpin(monitor->executor);
  free(monitor);
  if (FETCH_SUB(&monitor_count, 1, SEQ_CST) == 1) filch_eventcount_notify(&none_left);
}

static bool is_wanted(struct filch_timer *timer) {
  const struct filch_monitor *monitor = monitor_of(timer);
  return !LOAD(&monitor->is_stopped, SEQ_CST) && filch_executor_is_running(monitor->executor);
}

static void look(struct filch_timer *timer);

static void look_later(struct filch_monitor *monitor) {
  monitor->timer.expire = look;
  monitor->timer.deadline =
      filch_clock_add(filch_now(), monitor->interval_ns / FILCH_MONITOR_LOOKS);
  if (!filch_timer_arm(&monitor->timer, is_wanted)) let_go(monitor, 1);
}

static void begin_interval(struct filch_monitor *monitor) {
  monitor->reading = (struct filch_reading){.began = filch_now()};
  monitor->looks = 0;
  look_later(monitor);
}

/* A pause keeps the timer's hold, and whoever ends it takes that over. */
static bool end_pause(struct filch_monitor *monitor) {
  filch_timers_lock();
  bool was_paused = monitor->is_paused;
  monitor->is_paused = false;
  filch_timers_unlock();
  return was_paused;
}

/*
 * Monitoring an executor with no threads must not keep an unattended process alive. A new worker
 * or a stopper first makes the condition false and then calls end_pause, so neither is missed.
 */
static bool try_pause(struct filch_monitor *monitor) {
  filch_timers_lock();
  bool pauses = monitor->is_paused = filch_process_is_unattended() &&
                                     !filch_pool_thread_count(monitor->executor->pool) &&
                                     !LOAD(&monitor->is_stopped, SEQ_CST);
  filch_timers_unlock();
  return pauses;
}

static void resume(filch_executor *executor) {
  pthread_mutex_lock(&executor->config_lock);
  if (executor->scaler && end_pause(executor->scaler)) begin_interval(executor->scaler);
  if (executor->alarms && end_pause(executor->alarms)) begin_interval(executor->alarms);
  pthread_mutex_unlock(&executor->config_lock);
}

static void act(void *context) {
  struct filch_monitor *monitor = context;
  struct filch_body_context own;
  filch_body_context_enter(&own, monitor->executor, NULL);
  struct filch_context action = filch_context_inherited(monitor);
  filch_context_enter(&action, NULL);
  STORE(&monitor->is_acting, true, SEQ_CST); /* see is_at_rest */
  if (!LOAD(&monitor->is_stopped, SEQ_CST)) monitor->kind->act(monitor);
  STORE(&monitor->is_acting, false, SEQ_CST);
  filch_eventcount_notify(filch_eventcount_at(monitor));
  filch_body_context_leave(&own);
  begin_interval(monitor);
}

/* It is the timer's `expire` too, for the retry if the callback pool has no thread. */
static void defer_action(struct filch_timer *timer) {
  timer->expire = defer_action;
  if (is_wanted(timer)) {
    filch_callback_pool_run_or_retry(timer, act, monitor_of(timer));
  } else {
    let_go(monitor_of(timer), 1);
  }
}

static void look(struct filch_timer *timer) {
  struct filch_monitor *monitor = monitor_of(timer);
  struct filch_reading *reading = &monitor->reading;
  struct filch_snapshot now = filch_pool_snapshot(monitor->executor->pool);
  if (now.queued > reading->deepest_queue) reading->deepest_queue = now.queued;
  assert(monitor->looks < FILCH_MONITOR_LOOKS);
  reading->busy[monitor->looks++] = now.busy_threads;
  if (monitor->looks < FILCH_MONITOR_LOOKS) {
    look_later(monitor);
    return;
  }
  reading->rejections = LOAD(&monitor->executor->rejected, RELAXED) - monitor->rejected_before;
  monitor->rejected_before += reading->rejections;
  reading->ended = filch_now();
  if (monitor->kind->assess(monitor, reading)) {
    defer_action(timer);
  } else if (!try_pause(monitor)) {
    begin_interval(monitor);
  }
}

unsigned filch_monitor_utilisation(const struct filch_monitor *monitor, unsigned core,
                                   unsigned max) {
  bool grows_first = filch_pool_limits(monitor->executor->pool).hands_off;
  unsigned threads = grows_first ? max : core > 0 ? core : 1;
  unsigned busy = 0;
  for (size_t i = 0; i < FILCH_MONITOR_LOOKS; i++) busy += monitor->reading.busy[i];
  unsigned percent = 100 * busy / (threads * FILCH_MONITOR_LOOKS);
  return percent < 100 ? percent : 100;
}

filch_status filch_monitor_check_times(int64_t interval_ns, const char *field, int64_t duration) {
  if (interval_ns < FILCH_MIN_MONITOR_INTERVAL_NS) {
    return INVALID("config.interval_ns is %" PRId64 ", and must be at least %" PRId64, interval_ns,
                   FILCH_MIN_MONITOR_INTERVAL_NS);
  }
  return duration < 0 ? INVALID("config.%s is negative", field) : FILCH_OK;
}

/* A stopper sets `is_stopped` and then reads `is_acting`, and `act` does the reverse. */
static bool is_at_rest(void *monitor) {
  return !LOAD(&((struct filch_monitor *)monitor)->is_acting, SEQ_CST);
}

/* Stops the monitor in `*field`, and puts `next` there. False if a shutdown has ruled that out. */
static bool replace(filch_executor *executor, struct filch_monitor **field,
                    struct filch_monitor *next) {
  /* Destroying shuts down and then empties the field, so none is left behind in it. */
  pthread_mutex_lock(&executor->config_lock);
  bool replaces = !next || filch_executor_is_running(executor);
  struct filch_monitor *old = replaces ? *field : NULL;
  if (replaces) *field = next;
  pthread_mutex_unlock(&executor->config_lock);
  if (!old) return replaces;
  STORE(&old->is_stopped, true, SEQ_CST);
  bool was_armed = filch_timer_disarm(&old->timer) || end_pause(old);
  if (!filch_caller_holds_up(old)) filch_wait_until(is_at_rest, old, filch_eventcount_at(old));
  let_go(old, was_armed ? 2 : 1);
  return true;
}

void filch_monitor_stop(filch_executor *executor, struct filch_monitor **field) {
  replace(executor, field, NULL);
}

filch_status filch_monitor_start(filch_executor *executor, struct filch_monitor **field,
                                 const struct filch_monitor *model) {
  filch_status status = filch_callback_pool_prepare();
  if (status) return status;
  struct filch_monitor *made = malloc(model->kind->size);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  memcpy(made, model, model->kind->size);
  FETCH_ADD(&monitor_count, 1, RELAXED);
  STORE(&executor->resume_monitors, resume, SEQ_CST); /* before try_pause counts the threads */
  made->executor = executor;
  filch_executor_pin(executor);
  made->rejected_before = LOAD(&executor->rejected, RELAXED);
  atomic_init(&made->holders, 2);
  if (!replace(executor, field, made)) {
    let_go(made, 2);
    return filch_fail(FILCH_SHUT_DOWN);
  }
  begin_interval(made);
  return FILCH_OK;
}

static void forget(void) { STORE(&monitor_count, 0, RELAXED); }

/* Sequentially consistent: let_go counts down and then looks for a sleeper. */
static bool is_zero(void *count) { return !LOAD((_Atomic size_t *)count, SEQ_CST); }

static void await_none(void) { filch_wait_until(is_zero, &monitor_count, &none_left); }

FILCH_MODULE(MONITORS, .in_child = forget, .stop = await_none)
