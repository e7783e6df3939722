/*
 * Timers sorted by deadline, exactly, at a constant cost each: a radix heap. A timer's level is the
 * highest digit in which its deadline differs from the wheel's time. One thread at a time.
 */
#ifndef FILCH_RUNTIME_TIMER_WHEEL_H
#define FILCH_RUNTIME_TIMER_WHEEL_H

#include <filch/base.h>

#define FILCH_WHEEL_DIGIT_BITS 6
#define FILCH_WHEEL_SLOTS (1 << FILCH_WHEEL_DIGIT_BITS)
#define FILCH_WHEEL_LEVELS 11

struct filch_timer {
  struct filch_timer *next, *previous; /* a ring; `next` is NULL outside a wheel */
  int64_t deadline;
  void (*expire)(struct filch_timer *timer);
};

/* Zeroed, it is empty. */
struct filch_timer_wheel {
  int64_t time; /* an earlier deadline counts as this */
  size_t count;
  uint64_t occupied[FILCH_WHEEL_LEVELS];
  struct filch_wheel_slot {
    struct filch_timer *first;
    int64_t earliest; /* of those added; it may have been removed since */
  } slots[FILCH_WHEEL_LEVELS][FILCH_WHEEL_SLOTS];
};

static inline bool filch_wheel_is_empty(const struct filch_timer_wheel *wheel) {
  return wheel->count == 0;
}

void filch_wheel_add(struct filch_timer_wheel *wheel, struct filch_timer *timer);
void filch_wheel_remove(struct filch_timer_wheel *wheel, struct filch_timer *timer);

/* No timer is due before this. FILCH_FOREVER if there are none. */
int64_t filch_wheel_next_deadline(struct filch_timer_wheel *wheel);

/* Removes the earliest timer that is due at `now`, or returns NULL. Ties go in the order added. */
struct filch_timer *filch_wheel_pop(struct filch_timer_wheel *wheel, int64_t now);

typedef bool filch_timer_filter(struct filch_timer *timer, void *context);

void filch_wheel_move_if(struct filch_timer_wheel *from, struct filch_timer_wheel *to,
                         filch_timer_filter *filter, void *context);

#endif
