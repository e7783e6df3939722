// What users' own runs under ThreadSanitizer and Valgrind see.
#include <stdlib.h>

#include "tests/host/limits/handovers.h"
#include "tests/host/scenario.h"
#include "tests/support/pools.h"

void arrive(atomic_int *arrivals) { atomic_fetch_add_explicit(arrivals, 1, memory_order_relaxed); }

void await_arrivals(atomic_int *arrivals, int count) {
  AWAIT(atomic_load_explicit(arrivals, memory_order_relaxed) >= count);
}

void meet(atomic_int *arrivals, int count) {
  arrive(arrivals);
  await_arrivals(arrivals, count);
}

long *box_of(long value) {
  long *box = malloc(sizeof *box);
  CHECK(box != NULL);
  *box = value;
  return box;
}

long unbox(void *box) {
  long value = *(long *)box;
  free(box);
  return value;
}

SCENARIO(hand_overs) {
  for (unsigned round = 0; round < rounds(2); round++) {
    hand_over_in_pools();
    hand_over_in_executors();
    CHECK_OK(filch_finalise());
  }
}

static long unguarded;

static void race(void *arrivals) {
  static atomic_int turns;
  meet(arrivals, 2);
  // One after the other, since ThreadSanitizer can miss two accesses at the very same moment.
  await_arrivals(arrivals, 2 + atomic_fetch_add_explicit(&turns, 1, memory_order_relaxed));
  unguarded++;
  arrive(arrivals);
  await_arrivals(arrivals, 4);
}

SCENARIO(a_real_race) {
  atomic_int arrivals = 0;
  filch_join(NULL, race, &arrivals, race, &arrivals);
  CHECK(unguarded > 0);
}

SCENARIO(a_pool_that_is_never_destroyed) { pool_of(1); }
