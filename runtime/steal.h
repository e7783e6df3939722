/* Taking another thread's fork, and running it. */
#ifndef FILCH_RUNTIME_STEAL_H
#define FILCH_RUNTIME_STEAL_H

#include "runtime/lane.h"
#include "runtime/os/clock.h"

/* How long a thief waits for an answer before it insists: about the cost of a rescue. */
#define FILCH_STEAL_PATIENCE (15 * MICROSECONDS)

/*
 * Takes the victim's oldest fork, unless an `ancestor` is given that it does not descend from. If
 * none is published it asks for some, and if it has asked before and may `insist`, it rescues one.
 */
bool filch_steal_fork(struct filch_lane *thief, struct filch_lane *victim,
                      const filch_frame *ancestor, bool insist, struct filch_job *fork);

/* The same, from whichever other lane has such a fork. */
bool filch_steal_from_any_lane(struct filch_lane *thief, const filch_frame *ancestor, bool insist,
                               struct filch_job *fork);

/* Runs a fork that the lane's holder has stolen, and tells its owner. */
void filch_run_stolen(struct filch_lane *lane, struct filch_job fork, filch_frame *cursor);

/*
 * For a thread about to sleep. Afterwards each fork in the pool is either plain to see, or will be
 * announced by its owner.
 */
void filch_ask_all_lanes(filch_pool *pool, const struct filch_lane *own);

#endif
