/* Timers sorted by deadline, exactly, at a constant cost each. One thread at a time. */
#ifndef FILCH_RUNTIME_TIME_TIMER_WHEEL_H
#define FILCH_RUNTIME_TIME_TIMER_WHEEL_H

#include <filch/base.h>

#define FILCH_WHEEL_DIGIT_BITS 6
#define FILCH_WHEEL_BUCKETS (1 << FILCH_WHEEL_DIGIT_BITS)
#define FILCH_WHEEL_LEVELS 11

/* The most timers that one call moves. */
#define FILCH_WHEEL_STEPS 128

struct filch_timer {
  struct filch_timer *next, *previous; /* a ring; `next` is NULL outside a wheel */
  int64_t deadline;
  void (*expire)(struct filch_timer *timer);
};

/* Zeroed, it is empty. */
struct filch_timer_wheel {
  int64_t time; /* an earlier deadline counts as this */
  size_t count;
  struct filch_timer *unsorted; /* a ring: what is left of the bucket that the time has entered */
  uint64_t occupied[FILCH_WHEEL_LEVELS];
  struct filch_wheel_bucket {
    struct filch_timer *first;
    int64_t earliest; /* of those added; it may have been removed since */
  } buckets[FILCH_WHEEL_LEVELS][FILCH_WHEEL_BUCKETS];
};

static inline bool filch_wheel_is_empty(const struct filch_timer_wheel *wheel) {
  return wheel->count == 0;
}

void filch_wheel_add(struct filch_timer_wheel *wheel, struct filch_timer *timer);
/* The same, but ahead of the timers with the same deadline. */
void filch_wheel_add_first(struct filch_timer_wheel *wheel, struct filch_timer *timer);
void filch_wheel_remove(struct filch_timer_wheel *wheel, struct filch_timer *timer);

/* No timer is due before this. FILCH_FOREVER if there are none. */
int64_t filch_wheel_next_deadline(struct filch_timer_wheel *wheel);

/*
 * Removes the earliest timer that is due at `now`. Ties go in the order added. NULL if none is due,
 * or if there is more to sort first; the next deadline is then still no later than `now`.
 */
struct filch_timer *filch_wheel_pop(struct filch_timer_wheel *wheel, int64_t now);

/* Removes some timer, or returns NULL if there is none. Ties go in the order added. */
struct filch_timer *filch_wheel_take_any(struct filch_timer_wheel *wheel);

#endif
