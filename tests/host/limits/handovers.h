// Plain data passed through every kind of hand-over, with nothing but the library to order it.
#ifndef FILCH_TESTS_HOST_LIMITS_HANDOVERS_H
#define FILCH_TESTS_HOST_LIMITS_HANDOVERS_H

#include <stdatomic.h>

// Relaxed, so that these force work onto another thread without ordering anything.
void arrive(atomic_int *arrivals);
void await_arrivals(atomic_int *arrivals, int count);
void meet(atomic_int *arrivals, int count);

// A value on the heap, so that its allocation and its release are checked as well.
long *box_of(long value);
long unbox(void *box);

void hand_over_in_pools(void);
void hand_over_in_executors(void);

#endif
