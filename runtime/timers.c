#include "runtime/timers.h"

#include <sys/prctl.h>

#include "runtime/os/thread.h"
#include "runtime/parker.h"

#define STACK_SIZE ((size_t)1 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct filch_timer_wheel wheel;
static int64_t wakes_at; /* 0 while the thread is up, and will look at the wheel again */
static struct filch_parker parker;
static _Atomic bool started;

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
    pthread_mutex_unlock(&lock);
    timer->expire(timer);
    pthread_mutex_lock(&lock);
  }
}

static void *keep_time(void *unused) {
  pthread_setname_np(pthread_self(), "filch-clock");
  prctl(PR_SET_TIMERSLACK, 1UL); /* by default the kernel may add 50 us to each sleep */
  pthread_mutex_lock(&lock);
  while (!VIRTUAL_TIME) {
    wakes_at = 0;
    expire_until(filch_now());
    int64_t deadline = wakes_at = filch_wheel_next_deadline(&wheel);
    pthread_mutex_unlock(&lock);
    filch_park(&parker, deadline);
    pthread_mutex_lock(&lock);
  }
  pthread_mutex_unlock(&lock);
  return unused;
}

bool filch_timers_start(void) {
  if (LOAD(&started, RELAXED)) return true;
  pthread_mutex_lock(&lock);
  pthread_t thread;
  if (!LOAD(&started, RELAXED) && !filch_thread_start(&thread, STACK_SIZE, NULL, keep_time, NULL)) {
    pthread_detach(thread);
    STORE(&started, true, RELAXED);
  }
  pthread_mutex_unlock(&lock);
  return LOAD(&started, RELAXED);
}

bool filch_timer_arm(struct filch_timer *timer, bool (*is_wanted)(struct filch_timer *)) {
  pthread_mutex_lock(&lock);
  bool arms = !is_wanted || is_wanted(timer);
  bool is_earliest = arms && timer->deadline < wakes_at;
  if (arms) filch_wheel_add(&wheel, timer);
  if (is_earliest) wakes_at = 0;
  pthread_mutex_unlock(&lock);
  if (is_earliest) filch_unpark(&parker);
  return arms;
}

bool filch_timer_disarm(struct filch_timer *timer) {
  pthread_mutex_lock(&lock);
  bool was_armed = timer->next != NULL;
  if (was_armed) filch_wheel_remove(&wheel, timer);
  pthread_mutex_unlock(&lock);
  return was_armed;
}

void filch_timers_disarm_if(filch_timer_filter *filter,
                            void (*each)(struct filch_timer *, void *context), void *context) {
  struct filch_timer_wheel picked = {0};
  struct filch_timer *first = NULL, **last = &first;
  pthread_mutex_lock(&lock);
  filch_wheel_move_if(&wheel, &picked, filter, context);
  /* Listed through `previous`, since `next` must say that they are disarmed. */
  while ((*last = filch_wheel_pop(&picked, FILCH_FOREVER))) last = &(*last)->previous;
  pthread_mutex_unlock(&lock);
  for (struct filch_timer *timer = first, *following; timer; timer = following) {
    following = timer->previous;
    each(timer, context);
  }
}

#ifdef FILCH_RACE_POINTS
void filch_timers_advance(int64_t duration) {
  pthread_mutex_lock(&lock);
  STORE(&virtual_time, filch_clock_add(filch_now(), duration), SEQ_CST);
  expire_until(filch_now());
  pthread_mutex_unlock(&lock);
}
#endif
