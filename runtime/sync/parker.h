/* A permit that one thread waits for and any thread grants. */
#ifndef FILCH_RUNTIME_SYNC_PARKER_H
#define FILCH_RUNTIME_SYNC_PARKER_H

#include "deque/atomics/atomics.h"

/* Zeroed, it holds no permit. */
struct filch_parker {
  _Atomic uint32_t state; /* wakers write PERMIT, and the sleeper the other two */
};

/* Sleeps until there is a permit, and uses it up. False if `deadline` comes first. */
bool filch_park(struct filch_parker *parker, int64_t deadline);

/* Whether filch_park would return at once; for spinning before it. */
bool filch_parker_has_permit(const struct filch_parker *parker);

/* Permits do not add up. Granting is the last access, so the sleeper may then free the parker. */
void filch_unpark(struct filch_parker *parker);

#endif
