#include "runtime/time/timer_wheel.h"

#include <assert.h>

struct place {
  unsigned level, digit;
};

static int64_t key_of(const struct filch_timer_wheel *wheel, const struct filch_timer *timer) {
  return timer->deadline > wheel->time ? timer->deadline : wheel->time;
}

/* The level is the highest digit in which `key` differs from the wheel's time. */
static struct place place_of(const struct filch_timer_wheel *wheel, int64_t key) {
  uint64_t difference = (uint64_t)(key ^ wheel->time) | 1;
  unsigned level = (63 - (unsigned)__builtin_clzll(difference)) / FILCH_WHEEL_DIGIT_BITS;
  return (struct place){level,
                        (unsigned)(key >> (level * FILCH_WHEEL_DIGIT_BITS)) % FILCH_WHEEL_BUCKETS};
}

static struct filch_wheel_bucket *bucket_at(struct filch_timer_wheel *wheel, struct place place) {
  return &wheel->buckets[place.level][place.digit];
}

/* Returns the bucket, in which the timer is the last. */
static inline struct filch_wheel_bucket *append(struct filch_timer_wheel *wheel,
                                                struct filch_timer *timer) {
  int64_t key = key_of(wheel, timer);
  struct place place = place_of(wheel, key);
  struct filch_wheel_bucket *bucket = bucket_at(wheel, place);
  wheel->count++;
  if (!bucket->first) {
    *bucket = (struct filch_wheel_bucket){timer, key};
    timer->next = timer->previous = timer;
    wheel->occupied[place.level] |= (uint64_t)1 << place.digit;
    return bucket;
  }
  if (key < bucket->earliest) bucket->earliest = key;
  timer->next = bucket->first;
  timer->previous = bucket->first->previous;
  timer->previous->next = timer->next->previous = timer;
  return bucket;
}

void filch_wheel_add(struct filch_timer_wheel *wheel, struct filch_timer *timer) {
  append(wheel, timer);
}

void filch_wheel_add_first(struct filch_timer_wheel *wheel, struct filch_timer *timer) {
  append(wheel, timer)->first = timer;
}

/* Empties a bucket, and returns its ring. */
static struct filch_timer *take_bucket(struct filch_timer_wheel *wheel, struct place place) {
  struct filch_timer *first = bucket_at(wheel, place)->first;
  bucket_at(wheel, place)->first = NULL;
  wheel->occupied[place.level] &= ~((uint64_t)1 << place.digit);
  return first;
}

void filch_wheel_remove(struct filch_timer_wheel *wheel, struct filch_timer *timer) {
  struct place place = place_of(wheel, key_of(wheel, timer));
  struct filch_timer *next = timer->next;
  assert(next && wheel->count > 0);
  wheel->count--;
  if (timer == wheel->unsorted) {
    wheel->unsorted = next == timer ? NULL : next;
  } else if (next == timer) {
    take_bucket(wheel, place);
  } else if (bucket_at(wheel, place)->first == timer) {
    bucket_at(wheel, place)->first = next;
  }
  timer->previous->next = next;
  next->previous = timer->previous;
  /* Timers tend to be cancelled in the order in which they were armed. */
  __builtin_prefetch(next->next, 1);
  timer->next = NULL;
}

/* Moves the newest unsorted timer to the front of its bucket. So ties keep their order, even with
 * timers that are added before the sorting is done. */
static void sort_one(struct filch_timer_wheel *wheel) {
  struct filch_timer *first = wheel->unsorted, *last = first->previous;
  first->previous = last->previous;
  last->previous->next = first;
  if (last == first) wheel->unsorted = NULL;
  wheel->count--;
  filch_wheel_add_first(wheel, last);
}

static bool find_earliest(const struct filch_timer_wheel *wheel, struct place *place) {
  for (unsigned level = 0; level < FILCH_WHEEL_LEVELS; level++) {
    if (!wheel->occupied[level]) continue;
    *place = (struct place){level, (unsigned)__builtin_ctzll(wheel->occupied[level])};
    return true;
  }
  return false;
}

int64_t filch_wheel_next_deadline(struct filch_timer_wheel *wheel) {
  if (wheel->unsorted) return wheel->time;
  struct place place;
  return find_earliest(wheel, &place) ? bucket_at(wheel, place)->earliest : FILCH_FOREVER;
}

struct filch_timer *filch_wheel_pop(struct filch_timer_wheel *wheel, int64_t now) {
  for (unsigned steps = 0; steps < FILCH_WHEEL_STEPS; steps++) {
    if (!wheel->unsorted) {
      struct place place;
      if (!find_earliest(wheel, &place) || bucket_at(wheel, place)->earliest > now) return NULL;
      /* Within the earliest bucket, so every other bucket's timers keep their places. */
      wheel->time = bucket_at(wheel, place)->earliest;
      if (place.level == 0) return filch_wheel_take_any(wheel);
      wheel->unsorted = take_bucket(wheel, place);
    }
    sort_one(wheel);
  }
  return NULL;
}

struct filch_timer *filch_wheel_take_any(struct filch_timer_wheel *wheel) {
  struct filch_timer *timer = wheel->unsorted;
  struct place place;
  if (!timer && find_earliest(wheel, &place)) timer = bucket_at(wheel, place)->first;
  if (timer) filch_wheel_remove(wheel, timer);
  return timer;
}
