// A count that threads wait on until it reaches zero. It knows nothing of filch, so to the library
// a waiting thread is simply blocked.
#ifndef FILCH_TESTS_SUPPORT_LATCH_H
#define FILCH_TESTS_SUPPORT_LATCH_H

#include <stdatomic.h>
#include <stdbool.h>

// `struct latch done = {3};` opens after three arrivals. A fourth fails the test.
struct latch {
  atomic_int count;
};

// These take `void *` so that they can serve as tasks. A waiter may free the latch once it is open.
void latch_arrive(void *latch);
// Fails the test after HANG_TIME.
void latch_wait(void *latch);
// Arrives and waits: it returns only once all parties are running at the same time.
void latch_meet(void *latch);

bool latch_is_open(const struct latch *latch);

#endif
