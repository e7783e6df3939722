/* Taking another thread's fork, and running it. */
#ifndef FILCH_RUNTIME_FORK_STEAL_H
#define FILCH_RUNTIME_FORK_STEAL_H

#include "runtime/fork/slot.h"
#include "runtime/os/clock.h"

/* How long a thief waits for an answer before it insists: about the cost of a rescue. */
#define FILCH_STEAL_PATIENCE (15 * MICROSECONDS)

/*
 * Takes the victim's oldest fork, unless an `ancestor` is given that it does not descend from. If
 * none is published it asks for some, and if it has asked before and may `insist`, it rescues one.
 */
bool filch_steal_fork(struct filch_lane *thief, struct filch_lane *victim,
                      const filch_frame *ancestor, bool insist, struct filch_job *fork);

/* Whether the victim seems to have a fork to take. If not, it asks for some. */
bool filch_steal_looks_possible(struct filch_lane *victim, bool insist);

/* Runs a fork that the lane's holder has stolen, and tells its owner. Leaves its floating-point
 * mode. */
void filch_run_stolen(struct filch_lane *lane, struct filch_job fork, filch_frame *cursor);

/* It disturbs nobody, and may miss a fork unless the lane has been asked. */
bool filch_lane_holds_forks(struct filch_lane *lane);

/*
 * For a thread about to sleep. Afterwards each fork in `lanes` is either plain to see, or will be
 * announced by its owner. Lanes that prove to be empty are taken off the list.
 */
void filch_ask_lanes(struct filch_arena *arena, const struct filch_subset *lanes,
                     const struct filch_lane *own);

#endif
