#include "runtime/sync/spin_lock.h"

#include "runtime/sync/parker.h"
#include "runtime/sync/spin.h"

/* A holder that is running is done long before this. */
#define YIELD_AFTER (2 * MICROSECONDS)

void filch_nap(void) {
  struct filch_parker nobody_wakes = {0};
  filch_park(&nobody_wakes, filch_clock_now() + FILCH_SPIN_TIME);
}

void filch_spin_lock_slowly(struct filch_spin_lock *lock) {
  struct filch_spin spin = filch_spin_begin(FILCH_SPIN_PAUSING);
  do {
    if (!filch_spin_again(&spin)) filch_nap();
    if (filch_spin_elapsed(&spin) >= YIELD_AFTER) spin.style = FILCH_SPIN_YIELDING;
    /* Acquires from filch_spin_unlock. */
  } while (LOAD(&lock->is_held, RELAXED) || EXCHANGE(&lock->is_held, true, ACQUIRE));
}
