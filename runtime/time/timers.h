/* The clock thread: it sleeps until the next deadline, and calls `expire`, which never blocks. */
#ifndef FILCH_RUNTIME_TIME_TIMERS_H
#define FILCH_RUNTIME_TIME_TIMERS_H

#include "runtime/os/clock.h"
#include "runtime/time/timer_wheel.h"

/* How soon an expiry that could not start a thread or allocate tries again. */
#define FILCH_TIMER_RETRY (10 * MILLISECONDS)

/* Call before arming. False if the thread cannot be started; a later call tries again. */
bool filch_timers_start(void);

/*
 * Arms the timer unless `is_wanted`, which may be NULL, says no. That is asked under the same lock
 * as disarming takes, so whoever makes it false and then disarms cannot miss the timer.
 */
bool filch_timer_arm(struct filch_timer *timer, bool (*is_wanted)(struct filch_timer *));

/* True if it was armed. Its expiry will then not happen. */
bool filch_timer_disarm(struct filch_timer *timer);

/* The clock's lock, which arming and disarming take. */
void filch_timers_lock(void);
void filch_timers_unlock(void);

/* For a holder of the lock with a long job, between its steps: lets a waiting thread go first. */
void filch_timers_yield_lock(void);

/*
 * Timers that can be very many belong in a set. The clock serves the sets in turn, so sorting or
 * expiring the timers of one does not hold up another's. Zeroed, a set is empty, and the clock does
 * not refer to an empty one. All of it is under the clock's lock.
 */
struct filch_timer_set {
  struct filch_timer proxy; /* in the clock's own wheel, and due no later than any of the set */
  unsigned late_turns;      /* consecutive turns that left it with a timer due */
  struct filch_timer_wheel wheel;
};

/* These are called with the lock held. */
void filch_timer_set_add(struct filch_timer_set *set, struct filch_timer *timer);
void filch_timer_set_remove(struct filch_timer_set *set, struct filch_timer *timer);
/* For an expiry that failed: the timer keeps its deadline and its place, and the set pauses. */
void filch_timer_set_retry(struct filch_timer_set *set, struct filch_timer *timer);
/* Disarms some timer, or returns NULL if there is none. Ties go in the order added. */
struct filch_timer *filch_timer_set_take_any(struct filch_timer_set *set);

/* Waits for an expiry that is under way. */
void filch_timers_await_expiry(void);

#ifdef FILCH_RACE_POINTS
/* For tests: from the first call on, time moves and timers expire only inside this call. */
void filch_timers_advance(int64_t duration);
size_t filch_timers_count(void);
#define FILCH_NOW_GIVEN(clock_reading) ((void)(clock_reading), filch_now())
#else
/* What filch_now would say, for one who has just read the clock. */
#define FILCH_NOW_GIVEN(clock_reading) (clock_reading)
#endif

#endif
