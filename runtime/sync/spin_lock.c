#include "runtime/sync/spin_lock.h"

#include "runtime/os/futex.h"
#include "runtime/sync/spin.h"

/* A holder that is running is done long before this. */
#define YIELD_AFTER (2 * MICROSECONDS)

void filch_nap(void) { filch_os_sleep(FILCH_SPIN_TIME); }

void filch_spin_lock_slowly(struct filch_spin_lock *lock) {
  struct filch_spin spin = filch_spin_begin(FILCH_SPIN_PAUSING);
  do {
    if (!filch_spin_again(&spin)) filch_nap();
    if (filch_spin_elapsed(&spin) >= YIELD_AFTER) spin.style = FILCH_SPIN_YIELDING;
  } while (filch_spin_is_locked(lock) || !filch_spin_try_lock(lock));
}
