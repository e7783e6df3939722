/*
 * A lock that is held for a few stores. Unlocking is one plain store, at half the cost of a mutex.
 * Nobody is woken, so a thread that finds the holder stalled takes naps.
 */
#ifndef FILCH_RUNTIME_SYNC_SPIN_LOCK_H
#define FILCH_RUNTIME_SYNC_SPIN_LOCK_H

#include "deque/atomics/atomics.h"
#include "runtime/sync/spin.h"

/* Zeroed, it is free. */
struct filch_spin_lock {
  _Atomic bool is_held;
};

void filch_spin_lock_slowly(struct filch_spin_lock *lock);

static inline bool filch_spin_is_locked(const struct filch_spin_lock *lock) {
  return LOAD(&lock->is_held, RELAXED);
}

static inline bool filch_spin_try_lock(struct filch_spin_lock *lock) {
  return !EXCHANGE(&lock->is_held, true, ACQUIRE); /* from filch_spin_unlock */
}

static inline void filch_spin_lock(struct filch_spin_lock *lock) {
  if (UNLIKELY(!filch_spin_try_lock(lock))) filch_spin_lock_slowly(lock);
}

static inline void filch_spin_unlock(struct filch_spin_lock *lock) {
  STORE(&lock->is_held, false, RELEASE); /* to the next holder */
}

#endif
