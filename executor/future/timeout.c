#include "executor/future/timeout.h"

#include <filch/schedule.h>
#include <string.h>

#include "executor/future/listener.h"
#include "runtime/base/list.h"
#include "runtime/scheduler/callback_pool.h"

/* Its listener and timer each hold a reference. Whichever takes the listener's source decides. */
struct filch_timeout {
  filch_future future; /* settled from the start, with the outcome to forward */
  struct filch_listener listener;
  struct filch_timer timer;
  union {
    struct filch_timer_set *set; /* until it expires */
    filch_future *target;        /* from then on; NULL if the target settled first */
  };
};

static struct filch_timeout *timeout_of(struct filch_timer *timer) {
  return CONTAINER_OF(timer, struct filch_timeout, timer);
}

static void let_go(void *context) {
  struct filch_timeout *timeout = context;
  if (timeout->target) filch_future_unref(timeout->target);
  filch_future_unref(&timeout->future);
}

static void wind_up(void *context) {
  struct filch_timeout *timeout = context;
  filch_future_notify(timeout->target);
  filch_future_wind_up(timeout->target);
  let_go(timeout);
  filch_listeners_run();
}

/* Those that have expired while there was no thread or memory for the rest. */
static struct filch_timer_set retries;

static void defer(struct filch_timer *timer, void (*rest)(void *)) {
  if (filch_callback_pool_run(rest, timeout_of(timer))) return;
  timer->deadline = filch_now() + FILCH_TIMER_RETRY;
  filch_timers_lock();
  filch_timer_set_add(&retries, timer);
  filch_timers_unlock();
}

static void defer_let_go(struct filch_timer *timer) { defer(timer, let_go); }

static void defer_wind_up(struct filch_timer *timer) { defer(timer, wind_up); }

/* Waiters see the outcome at once. Everything that runs user code is left to the callback pool. */
static void expire(struct filch_timer *timer) {
  struct filch_timeout *timeout = timeout_of(timer);
  timeout->target = filch_listener_take_source(&timeout->listener);
  bool wins = timeout->target && filch_future_revoke(timeout->target, FUTURE_INTERRUPTED);
  if (wins) filch_future_forward_quietly(timeout->target, &timeout->future);
  timer->expire = wins ? defer_wind_up : defer_let_go;
  timer->expire(timer);
}

/* Timeouts are kept in sets by their length, so that many long ones do not hold up a short one. */
static struct filch_timer_set sets[3];

static struct filch_timer_set *set_for(int64_t timeout_ns) {
  return &sets[(timeout_ns > 50 * MILLISECONDS) + (timeout_ns > 2 * SECONDS)];
}

/* False if it has expired, even if it is armed again in `retries`. */
static bool disarm(struct filch_timeout *timeout) {
  filch_timers_lock();
  bool is_in_set = timeout->timer.next && timeout->timer.expire == expire;
  if (is_in_set) filch_timer_set_remove(timeout->set, &timeout->timer);
  filch_timers_unlock();
  return is_in_set;
}

static void notify(struct filch_listener *listener) {
  struct filch_timeout *timeout = (struct filch_timeout *)listener->owner;
  filch_future *target = filch_listener_take_source(listener);
  if (target) {
    if (disarm(timeout)) filch_future_unref(&timeout->future);
    filch_future_unref(target);
  }
  filch_future_unref(&timeout->future);
}

static const struct filch_future_kind kind = {.size = sizeof(struct filch_timeout),
                                              .notify = notify};

static _Atomic bool is_closed; /* set by the thread that finalises */

filch_status filch_timeout_make(int64_t timeout_ns, struct filch_timeout **timeout) {
  if (LOAD(&is_closed, RELAXED)) return filch_fail(FILCH_SHUT_DOWN);
  filch_status status = filch_callback_pool_prepare();
  if (status) return status;
  struct filch_timeout *made = filch_future_allocate(sizeof *made, &kind, FUTURE_NO_BODY, 2, NULL);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  filch_listener_init(&made->listener, &made->future);
  made->timer =
      (struct filch_timer){.deadline = filch_clock_add(filch_now(), timeout_ns), .expire = expire};
  made->set = set_for(timeout_ns);
  *timeout = made;
  return FILCH_OK;
}

/* Whoever takes the listener's source disarms afterwards, so it cannot miss the timer. */
static bool arm_if_undecided(struct filch_timeout *timeout) {
  filch_timers_lock();
  bool is_undecided = LOAD(&timeout->listener.source, SEQ_CST) != NULL;
  if (is_undecided) filch_timer_set_add(timeout->set, &timeout->timer);
  filch_timers_unlock();
  return is_undecided;
}

void filch_timeout_start(struct filch_timeout *timeout, filch_future *target, filch_outcome outcome,
                         void (*destroy_value)(void *)) {
  timeout->future.destroy_value = destroy_value;
  filch_future_settle(&timeout->future, outcome);
  uint64_t state = FETCH_OR(&target->state, FUTURE_TIMED, SEQ_CST);
  /* A running body's groups keep a copy of its flag, which this wake refreshes. */
  if (filch_is_running(state)) filch_waitlist_wake(filch_waitlist_at(target), target);
  filch_listener_attach(&timeout->listener, filch_future_retain(target));
  if (!arm_if_undecided(timeout)) filch_future_unref(&timeout->future);
}

static filch_status limit(filch_future *future, int64_t timeout_ns, filch_outcome outcome,
                          void (*destroy_value)(void *)) {
  struct filch_timeout *timeout = NULL;
  filch_status status = filch_future_check(future, "future");
  if (!status) status = filch_timeout_make(timeout_ns, &timeout);
  if (!timeout) return status;
  filch_timeout_start(timeout, future, outcome, destroy_value);
  filch_listeners_run();
  return FILCH_OK;
}

filch_status filch_future_timeout(filch_future *future, int64_t timeout_ns) {
  return limit(future, timeout_ns, (filch_outcome){.status = FILCH_EXPIRED}, NULL);
}

filch_status filch_future_timeout_or(filch_future *future, int64_t timeout_ns, void *fallback,
                                     void (*destroy_fallback)(void *)) {
  return limit(future, timeout_ns, (filch_outcome){.value = fallback}, destroy_fallback);
}

/* Finalising. A future that could no longer time out fails now. */

static void end_early(struct filch_timer *timer) {
  struct filch_timeout *timeout = timeout_of(timer);
  if (timer->expire == expire) {
    timeout->target = filch_listener_take_source(&timeout->listener);
    if (timeout->target) filch_future_abort(timeout->target, FILCH_SHUT_DOWN, FUTURE_INTERRUPTED);
  }
  (timer->expire == defer_wind_up ? wind_up : let_go)(timeout);
  filch_listeners_run();
}

/* False if it was empty. */
static bool drain(struct filch_timer_set *set) {
  for (bool had_some = false;; had_some = true) {
    filch_timers_lock();
    struct filch_timer *timer = filch_timer_set_take_any(set);
    filch_timers_unlock();
    if (!timer) return had_some;
    end_early(timer);
  }
}

static void stop(void) {
  STORE(&is_closed, true, RELAXED);
  for (size_t i = 0; i < sizeof sets / sizeof sets[0]; i++) drain(&sets[i]);
  do {
    filch_timers_await_expiry();
  } while (drain(&retries));
}

static void reopen(void) { STORE(&is_closed, false, RELAXED); }

static void forget(void) {
  memset(sets, 0, sizeof sets);
  memset(&retries, 0, sizeof retries);
  reopen();
}

FILCH_MODULE(TIMEOUTS, .in_child = forget, .stop = stop, .release = reopen)
