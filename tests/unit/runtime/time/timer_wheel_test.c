// The timer wheel against a model that searches all its timers for the earliest.
#include "runtime/time/timer_wheel.h"

#include <criterion/criterion.h>

#include "runtime/os/clock.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum { TIMERS = 3 * FILCH_WHEEL_STEPS };

static struct entry {
  struct filch_timer timer;
  struct filch_timer_wheel *wheel;  // NULL if it is in none
  int64_t due;                      // an overdue timer goes behind those that were due already
  uint64_t arrival;
} entries[TIMERS];

static struct filch_timer_wheel wheel;
static uint64_t random_state, arrivals;
static int64_t now;

static struct entry *earliest_in(const struct filch_timer_wheel *owner) {
  struct entry *best = NULL;
  for (struct entry *entry = entries; entry < entries + TIMERS; entry++) {
    if (entry->wheel != owner) continue;
    if (!best || entry->due < best->due ||
        (entry->due == best->due && entry->arrival < best->arrival)) {
      best = entry;
    }
  }
  return best;
}

static int64_t any_magnitude(unsigned most_bits) {
  unsigned bits = 1 + random_below(&random_state, most_bits);
  return (int64_t)(random_next(&random_state) >> (64 - bits));
}

static int64_t random_deadline(void) {
  switch (random_below(&random_state, 8)) {
    case 0:
      return entries[random_below(&random_state, TIMERS)].timer.deadline;
    case 1:
      return now - any_magnitude(20);
    case 2:
      return filch_clock_add(now, any_magnitude(63));
    default:
      return filch_clock_add(now, any_magnitude(24));
  }
}

static void add_or_remove(struct entry *entry) {
  CHECK((entry->timer.next != NULL) == (entry->wheel != NULL));
  if (entry->wheel) {
    filch_wheel_remove(&wheel, &entry->timer);
    entry->wheel = NULL;
    return;
  }
  int64_t deadline = random_deadline();
  CHECK(wheel.time <= now);
  *entry = (struct entry){.timer.deadline = deadline,
                          .wheel = &wheel,
                          .due = deadline > wheel.time ? deadline : wheel.time,
                          .arrival = arrivals++};
  filch_wheel_add(&wheel, &entry->timer);
}

static bool check_pop(struct filch_timer_wheel *from, int64_t time) {
  struct entry *expected = earliest_in(from);
  CHECK(filch_wheel_next_deadline(from) <= (expected ? expected->due : FILCH_FOREVER));
  if (expected && expected->due > time) expected = NULL;
  struct entry *popped = (struct entry *)filch_wheel_pop(from, time);
  if (!popped && !filch_wheel_is_empty(from) && filch_wheel_next_deadline(from) <= time) {
    return true;  // it is sorting, and the next steps add and remove timers meanwhile
  }
  CHECK(popped == expected);
  if (expected) expected->wheel = NULL;
  // Otherwise the clock thread would spin.
  CHECK(expected || time == FILCH_FOREVER || filch_wheel_next_deadline(from) > time);
  return expected != NULL;
}

static void remove_some(void) {
  for (struct entry *entry = entries; entry < entries + TIMERS; entry++) {
    if (entry->wheel != &wheel || random_below(&random_state, 4) != 0) continue;
    filch_wheel_remove(&wheel, &entry->timer);
    entry->wheel = NULL;
  }
}

Test(timer_wheel, timers_come_out_by_deadline_and_ties_in_order) {
  unsigned expired = 0;
  for (unsigned round = 0; round < scaled(100); round++) {
    random_state = random_seed(round);
    wheel = (struct filch_timer_wheel){0};
    now = round % 4 ? any_magnitude(63) : FILCH_FOREVER - any_magnitude(32);
    for (size_t i = 0; round % 3 == 0 && i < TIMERS; i++) add_or_remove(&entries[i]);
    for (int step = 0; step < 3000; step++) {
      unsigned choice = random_below(&random_state, 100);
      if (choice < 65) {
        add_or_remove(&entries[random_below(&random_state, TIMERS)]);
      } else if (choice < 90) {
        expired += check_pop(&wheel, now);
      } else if (choice < 99) {
        now = filch_clock_add(now, any_magnitude(round % 2 ? 16 : 50));
      } else {
        remove_some();
      }
    }
    while (check_pop(&wheel, FILCH_FOREVER)) {
    }
    cr_assert_eq(filch_wheel_next_deadline(&wheel), FILCH_FOREVER);
  }
  cr_assert_gt(expired, scaled(10000));
}

Test(timer_wheel, a_crowded_bucket_is_sorted_a_few_timers_at_a_time_and_ties_stay_in_order) {
  static struct filch_timer crowd[10 * FILCH_WHEEL_STEPS + 5];
  size_t added = 0;
  for (size_t i = 0; i < LENGTH(crowd); i++) crowd[i].deadline = SECOND;
  while (added < LENGTH(crowd) - 5) filch_wheel_add(&wheel, &crowd[added++]);
  while (added < LENGTH(crowd)) {
    cr_assert_null(filch_wheel_pop(&wheel, SECOND));
    cr_assert_leq(filch_wheel_next_deadline(&wheel), SECOND);
    filch_wheel_add(&wheel, &crowd[added++]);
  }
  filch_wheel_remove(&wheel, &crowd[0]);
  cr_assert_eq(filch_wheel_take_any(&wheel), &crowd[1]);
  for (size_t next = 2; next < LENGTH(crowd);) {
    struct filch_timer *timer = filch_wheel_pop(&wheel, SECOND);
    CHECK(!timer || timer == &crowd[next++]);
  }
  cr_assert(filch_wheel_is_empty(&wheel));
}
