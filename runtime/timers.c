#include "runtime/timers.h"

#include <sys/prctl.h>

#include "runtime/os/thread.h"
#include "runtime/parker.h"
#include "runtime/process.h"
#include "runtime/spin_lock.h"

#define STACK_SIZE ((size_t)1 << 20)

static struct filch_spin_lock lock;
static struct filch_timer_wheel wheel;
static int64_t wakes_at; /* 0 while the thread is up, and will look at the wheel again */
static bool must_wake;   /* as the lock is let go */
static bool is_expiring, is_stopping;
static _Atomic bool is_running; /* also read without the lock */
static struct filch_parker parker;

#ifdef FILCH_RACE_POINTS
static _Atomic int64_t virtual_time;
#define VIRTUAL_TIME LOAD(&virtual_time, SEQ_CST)
#else
#define VIRTUAL_TIME ((int64_t)0)
#endif

int64_t filch_now(void) { return VIRTUAL_TIME ? VIRTUAL_TIME : filch_clock_now(); }

/* Called with the lock held, and lets go of it around each expiry. */
static void expire_until(int64_t now) {
  for (struct filch_timer *timer; (timer = filch_wheel_pop(&wheel, now));) {
    is_expiring = true;
    filch_timers_unlock();
    timer->expire(timer);
    filch_timers_lock();
    is_expiring = false;
  }
}

static void *keep_time(void *unused) {
  filch_thread_begin("filch-clock");
  prctl(PR_SET_TIMERSLACK, 1UL); /* by default the kernel may add 50 us to each sleep */
  filch_timers_lock();
  while (!is_stopping) {
    wakes_at = 0;
    if (!VIRTUAL_TIME) expire_until(filch_now());
    if (filch_wheel_is_empty(&wheel) && filch_process_is_unattended()) break;
    int64_t deadline = wakes_at = VIRTUAL_TIME ? FILCH_FOREVER : filch_wheel_next_deadline(&wheel);
    filch_timers_unlock();
    filch_park(&parker, deadline);
    filch_timers_lock();
  }
  filch_thread_disown();
  STORE(&is_running, false, RELAXED);
  filch_timers_unlock();
  return unused;
}

static bool start(void) {
  pthread_t thread;
  if (!LOAD(&is_running, RELAXED) && !is_stopping) {
    wakes_at = 0;
    STORE(&is_running, !filch_thread_start(&thread, STACK_SIZE, NULL, keep_time, NULL), RELAXED);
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

void filch_timers_lock(void) { filch_spin_lock(&lock); }

void filch_timers_unlock(void) {
  bool wakes = must_wake;
  must_wake = false;
  filch_spin_unlock(&lock);
  if (UNLIKELY(wakes)) filch_unpark(&parker);
}

void filch_timers_add(struct filch_timer *timer) {
  filch_wheel_add(&wheel, timer);
  if (UNLIKELY(!LOAD(&is_running, RELAXED))) start(); /* it has left an unattended process */
  if (timer->deadline >= wakes_at) return;
  wakes_at = 0;
  must_wake = true;
}

bool filch_timers_remove(struct filch_timer *timer) {
  if (!timer->next) return false;
  filch_wheel_remove(&wheel, timer);
  must_wake |= filch_wheel_is_empty(&wheel) && filch_process_is_unattended();
  return true;
}

bool filch_timer_arm(struct filch_timer *timer, bool (*is_wanted)(struct filch_timer *)) {
  filch_timers_lock();
  bool arms = !is_wanted || is_wanted(timer);
  if (arms) filch_timers_add(timer);
  filch_timers_unlock();
  return arms;
}

bool filch_timer_disarm(struct filch_timer *timer) {
  filch_timers_lock();
  bool was_armed = filch_timers_remove(timer);
  filch_timers_unlock();
  return was_armed;
}

bool filch_timers_disarm_if(filch_timer_filter *filter,
                            void (*each)(struct filch_timer *, void *context), void *context) {
  struct filch_timer_wheel picked = {0};
  struct filch_timer *first = NULL, **last = &first;
  filch_timers_lock();
  filch_wheel_move_if(&wheel, &picked, filter, context);
  /* Listed through `previous`, since `next` must say that they are disarmed. */
  while ((*last = filch_wheel_pop(&picked, FILCH_FOREVER))) last = &(*last)->previous;
  must_wake = filch_process_is_unattended();
  filch_timers_unlock();
  for (struct filch_timer *timer = first, *following; timer; timer = following) {
    following = timer->previous;
    each(timer, context);
  }
  return first != NULL;
}

/* Only finalising waits for the clock thread, and for moments. */
static void nap_while(bool (*holds)(void)) {
  for (filch_timers_lock(); holds(); filch_timers_lock()) {
    filch_timers_unlock();
    filch_nap();
  }
  filch_timers_unlock();
}

static bool is_in_expiry(void) { return is_expiring; }

static bool is_up(void) { return LOAD(&is_running, RELAXED); }

void filch_timers_await_expiry(void) { nap_while(is_in_expiry); }

static void wake(void) { filch_unpark(&parker); }

static void stop(void) {
  filch_timers_lock();
  is_stopping = must_wake = true;
  filch_timers_unlock();
  nap_while(is_up);
}

static void forget(void) {
  wheel = (struct filch_timer_wheel){0};
  lock = (struct filch_spin_lock){0};
  parker = (struct filch_parker){0};
  must_wake = is_expiring = is_stopping = false;
  STORE(&is_running, false, RELAXED);
}

FILCH_MODULE(TIMERS, .in_child = forget, .stop = stop, .release = forget, .unattended = wake)

#ifdef FILCH_RACE_POINTS
void filch_timers_advance(int64_t duration) {
  filch_timers_lock();
  STORE(&virtual_time, filch_clock_add(filch_now(), duration), SEQ_CST);
  expire_until(filch_now());
  filch_timers_unlock();
}
#endif
