#include "runtime/sync/spin_lock.h"

void filch_spin_lock_slowly(struct filch_spin_lock *lock) {
  unsigned tries = 0;
  do {
    filch_back_off(&tries);
  } while (filch_spin_is_locked(lock) || !filch_spin_try_lock(lock));
}
