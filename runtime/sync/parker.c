#include "runtime/sync/parker.h"

#include "runtime/os/futex.h"

enum { NO_PERMIT, PARKED, PERMIT };

bool filch_park(struct filch_parker *parker, int64_t deadline) {
  uint32_t state = NO_PERMIT;
  if (CAS(&parker->state, &state, PARKED, RELAXED, RELAXED)) {
    while (filch_futex_wait(&parker->state, PARKED, deadline) && !filch_parker_has_permit(parker)) {
    }
  }
  assert(state != PARKED);                                       /* only one thread parks here */
  return EXCHANGE(&parker->state, NO_PERMIT, ACQUIRE) == PERMIT; /* from filch_unpark */
}

bool filch_parker_has_permit(const struct filch_parker *parker) {
  return LOAD(&parker->state, RELAXED) == PERMIT;
}

void filch_unpark(struct filch_parker *parker) {
  /* Releases to filch_park. */
  if (EXCHANGE(&parker->state, PERMIT, RELEASE) == PARKED) filch_futex_wake(&parker->state);
}
