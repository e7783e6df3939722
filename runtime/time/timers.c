#include "runtime/time/timers.h"

#include "runtime/base/list.h"
#include "runtime/os/roster.h"
#include "runtime/os/signals.h"
#include "runtime/os/thread.h"
#include "runtime/process/hooks.h"
#include "runtime/sync/parker.h"
#include "runtime/sync/spin.h"
#include "runtime/sync/spin_lock.h"

/* Timers expire by deadline across sets, until one has had this many turns without catching up. */
#define MAX_LATE_TURNS 16

/*
 * A wake-up costs far more than a timer, so timers that were set long ago share them. The thread
 * sleeps for at least the gathering time, unless a timer with a short delay may be pending.
 */
#define GATHERING_TIME (500 * MICROSECONDS)
#define SHORT_DELAY (20 * MILLISECONDS)

static struct filch_spin_lock lock; /* for all writes below, except to `contenders` and `parker` */
static _Atomic unsigned contenders; /* threads that wait for the lock; each counts itself */
static struct filch_timer_wheel wheel;
static int64_t wakes_at;    /* 0 while the thread is up, and will look at the wheel again */
static bool must_wake;      /* the clock thread is to be woken when the lock is released */
static int64_t woke_at;     /* stands in for the time at which a timer is added */
static int64_t exact_until; /* timers are not gathered before this */
static bool is_stopping;
static _Atomic bool is_running, is_expiring;
static struct filch_parker parker;

#ifdef FILCH_RACE_POINTS
static _Atomic int64_t virtual_time;
#define VIRTUAL_TIME LOAD(&virtual_time, SEQ_CST)
#else
#define VIRTUAL_TIME ((int64_t)0)
#endif

int64_t filch_now(void) { return VIRTUAL_TIME ? VIRTUAL_TIME : filch_clock_now(); }

/* NULL unless the timer is a proxy. */
static struct filch_timer_set *set_behind(struct filch_timer *timer) {
  return timer->expire ? NULL : CONTAINER_OF(timer, struct filch_timer_set, proxy);
}

/* One step of a set whose proxy has come due. Returns the timer to expire, if it found one. */
static struct filch_timer *take_turn(struct filch_timer_set *set, int64_t *now) {
  int64_t next = filch_wheel_next_deadline(&set->wheel);
  struct filch_timer *due = filch_wheel_pop(&set->wheel, next < *now ? next : *now);
  next = filch_wheel_next_deadline(&set->wheel);
  set->late_turns = next <= *now ? set->late_turns + 1 : 0;
  if (set->late_turns == MAX_LATE_TURNS) {
    set->late_turns = 0;
    next = *now = filch_now(); /* behind everything that is due */
  }
  set->proxy.deadline = next;
  if (!filch_wheel_is_empty(&set->wheel)) filch_wheel_add(&wheel, &set->proxy);
  return due;
}

/* Called with the lock held, and lets go of it after each step. */
static void expire_until(int64_t now) {
  while (!is_stopping && !filch_wheel_is_empty(&wheel) &&
         filch_wheel_next_deadline(&wheel) <= now) {
    struct filch_timer *timer = filch_wheel_pop(&wheel, now);
    if (timer && set_behind(timer)) timer = take_turn(set_behind(timer), &now);
    if (!timer) {
      filch_timers_yield_lock();
      continue;
    }
    STORE(&is_expiring, true, RELAXED);
    filch_timers_unlock();
    timer->expire(timer);
    filch_timers_lock();
    STORE(&is_expiring, false, RELAXED);
  }
}

static void catch_up(int64_t now, int64_t planned) {
  /* What was added during a long sleep looked more distant than it was. */
  if ((now < planned ? now : planned) - woke_at > 4 * GATHERING_TIME)
    exact_until = now + SHORT_DELAY;
  woke_at = now;
  expire_until(now);
}

static int64_t next_wake_up(void) {
  int64_t next = filch_wheel_next_deadline(&wheel), gathered = woke_at + GATHERING_TIME;
  return next < gathered && woke_at >= exact_until ? gathered : next;
}

static void *keep_time(void *unused) {
  filch_thread_begin("filch-clock");
  filch_roster_follow(NULL);
  filch_thread_want_exact_sleeps();
  filch_timers_lock();
  for (int64_t deadline = FILCH_FOREVER; !is_stopping;) {
    wakes_at = 0;
    if (!VIRTUAL_TIME) catch_up(filch_now(), deadline);
    if (filch_wheel_is_empty(&wheel) && filch_process_is_unattended()) break;
    deadline = wakes_at = VIRTUAL_TIME ? FILCH_FOREVER : next_wake_up();
    filch_timers_unlock();
    filch_park(&parker, deadline);
    filch_timers_lock();
  }
  filch_thread_finish(NULL);
  STORE(&is_running, false, RELAXED);
  filch_timers_unlock();
  return unused;
}

static bool start(void) {
  pthread_t thread;
  if (!LOAD(&is_running, RELAXED) && !is_stopping) {
    wakes_at = 0;
    filch_signals_of_host(); /* as in filch_timers_unlock */
    if (filch_wheel_is_empty(&wheel)) wheel.time = filch_now();
    STORE(&is_running, !filch_thread_start(&thread, FILCH_SERVICE_STACK, NULL, keep_time, NULL),
          RELAXED);
  }
  return LOAD(&is_running, RELAXED);
}

bool filch_timers_start(void) {
  if (LIKELY(LOAD(&is_running, RELAXED))) return true;
  filch_timers_lock();
  bool runs = start();
  filch_timers_unlock();
  return runs;
}

__attribute__((cold, noinline)) static void contend(void) {
  FETCH_ADD(&contenders, 1, RELAXED);
  filch_spin_lock_slowly(&lock);
  FETCH_SUB(&contenders, 1, RELAXED);
}

void filch_timers_lock(void) {
  if (UNLIKELY(!filch_spin_try_lock(&lock))) contend();
}

/* The lock is not fair: a thread that takes it straight back would nearly always win. */
void filch_timers_yield_lock(void) {
  if (!LOAD(&contenders, RELAXED) && !must_wake) return;
  filch_timers_unlock();
  struct filch_spin spin = filch_spin_begin(NULL, FILCH_SPIN_TIME);
  while (LOAD(&contenders, RELAXED) && !filch_spin_is_locked(&lock) && filch_spin_again(&spin)) {
  }
  filch_timers_lock();
}

void filch_timers_unlock(void) {
  assert(filch_spin_is_locked(&lock));
  bool wakes = must_wake;
  must_wake = false;
  filch_spin_unlock(&lock);
  if (LIKELY(!wakes)) return;
  filch_signals_of_host(); /* for the workers that the clock thread will wake */
  filch_unpark(&parker);
}

static void wake_by(int64_t deadline) {
  if (deadline >= wakes_at) return;
  wakes_at = 0;
  must_wake = true;
}

static void note_delay(const struct filch_timer *timer) {
  if (timer->deadline >= woke_at + SHORT_DELAY) return;
  exact_until = woke_at + SHORT_DELAY;
  wake_by(timer->deadline);
}

static void add_timer(struct filch_timer *timer) {
  filch_wheel_add(&wheel, timer);
  if (UNLIKELY(!LOAD(&is_running, RELAXED))) start(); /* it ends when idle and unattended */
  wake_by(timer->deadline);
}

static bool remove_timer(struct filch_timer *timer) {
  if (!timer->next) return false;
  filch_wheel_remove(&wheel, timer);
  must_wake |= filch_wheel_is_empty(&wheel) && filch_process_is_unattended();
  return true;
}

static void move_proxy(struct filch_timer_set *set, int64_t deadline) {
  if (set->proxy.next) filch_wheel_remove(&wheel, &set->proxy);
  set->proxy.deadline = deadline;
  add_timer(&set->proxy);
}

void filch_timer_set_add(struct filch_timer_set *set, struct filch_timer *timer) {
  assert(filch_spin_is_locked(&lock) && timer->expire); /* only a proxy has no `expire` */
  bool is_first = filch_wheel_is_empty(&set->wheel);
  /* With a time long past, near and distant timers would share a bucket. */
  if (is_first) set->wheel.time = wheel.time;
  filch_wheel_add(&set->wheel, timer);
  note_delay(timer);
  if (is_first || timer->deadline < set->proxy.deadline) {
    move_proxy(set, timer->deadline);
  } else if (UNLIKELY(!LOAD(&is_running, RELAXED))) {
    start();
  }
}

void filch_timer_set_remove(struct filch_timer_set *set, struct filch_timer *timer) {
  filch_wheel_remove(&set->wheel, timer);
  if (filch_wheel_is_empty(&set->wheel)) remove_timer(&set->proxy);
}

void filch_timer_set_retry(struct filch_timer_set *set, struct filch_timer *timer) {
  filch_wheel_add_first(&set->wheel, timer);
  move_proxy(set, filch_clock_add(filch_now(), FILCH_TIMER_RETRY));
}

struct filch_timer *filch_timer_set_take_any(struct filch_timer_set *set) {
  struct filch_timer *timer = filch_wheel_take_any(&set->wheel);
  if (filch_wheel_is_empty(&set->wheel)) remove_timer(&set->proxy);
  return timer;
}

bool filch_timer_arm(struct filch_timer *timer, bool (*is_wanted)(struct filch_timer *)) {
  filch_timers_lock();
  bool arms = !is_wanted || is_wanted(timer);
  if (arms) {
    add_timer(timer);
    note_delay(timer);
  }
  filch_timers_unlock();
  return arms;
}

bool filch_timer_disarm(struct filch_timer *timer) {
  filch_timers_lock();
  bool was_armed = remove_timer(timer);
  filch_timers_unlock();
  return was_armed;
}

/* Only finalising waits for the clock thread, and for moments. */
static void nap_while(const _Atomic bool *flag) {
  for (filch_timers_lock(); LOAD(flag, RELAXED); filch_timers_lock()) {
    filch_timers_unlock();
    filch_nap();
  }
  filch_timers_unlock();
}

void filch_timers_await_expiry(void) { nap_while(&is_expiring); }

static void wake(void) { filch_unpark(&parker); }

static void stop(void) {
  filch_timers_lock();
  is_stopping = must_wake = true;
  filch_timers_unlock();
  nap_while(&is_running);
}

static void forget(void) {
  wheel = (struct filch_timer_wheel){0};
  lock = (struct filch_spin_lock){0};
  STORE(&contenders, 0, RELAXED);
  parker = (struct filch_parker){0};
  must_wake = is_stopping = false;
  STORE(&is_expiring, false, RELAXED);
  STORE(&is_running, false, RELAXED);
}

FILCH_MODULE(TIMERS, .in_child = forget, .stop = stop, .release = forget, .unattended = wake)

#ifdef FILCH_RACE_POINTS
/* A proxy counts as all the timers of its set. */
static size_t count_in_ring(struct filch_timer *first) {
  size_t count = 0;
  for (struct filch_timer *each = first; each; each = each->next == first ? NULL : each->next) {
    count += set_behind(each) ? set_behind(each)->wheel.count : 1;
  }
  return count;
}

size_t filch_timers_count(void) {
  filch_timers_lock();
  size_t count = count_in_ring(wheel.unsorted);
  for (size_t i = 0; i < (size_t)FILCH_WHEEL_LEVELS * FILCH_WHEEL_BUCKETS; i++) {
    count += count_in_ring(wheel.buckets[i / FILCH_WHEEL_BUCKETS][i % FILCH_WHEEL_BUCKETS].first);
  }
  filch_timers_unlock();
  return count;
}

void filch_timers_advance(int64_t duration) {
  filch_timers_lock();
  STORE(&virtual_time, filch_clock_add(filch_now(), duration), SEQ_CST);
  expire_until(filch_now());
  filch_timers_unlock();
}
#endif
