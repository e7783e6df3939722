/* Taking another thread's fork, and running it. */
#ifndef FILCH_RUNTIME_FORK_STEAL_H
#define FILCH_RUNTIME_FORK_STEAL_H

#include "runtime/fork/slot.h"
#include "runtime/os/clock.h"

/* How long a thief waits for an answer before it insists: about the cost of a forced steal. */
#define FILCH_STEAL_PATIENCE (15 * MICROSECONDS)

/*
 * Takes the victim's oldest fork, unless an `ancestor` is given that it does not descend from. If
 * none is published it asks for some, and if it has asked before and may `may_force`, it rescues
 * one.
 */
bool filch_steal_fork(struct filch_slot *thief, struct filch_slot *victim,
                      const filch_frame *ancestor, bool may_force, struct filch_job *fork);

/* Whether the victim seems to have a fork to take. If not, it asks for some. */
bool filch_steal_looks_possible(struct filch_slot *victim, bool may_force);

/* Runs a fork that the slot's holder has stolen, and tells its owner. Leaves its floating-point
 * mode. */
void filch_run_stolen(struct filch_slot *slot, struct filch_job fork, filch_frame *cursor);

/* It disturbs nobody, and may miss a fork unless the slot has been asked. */
bool filch_slot_holds_forks(struct filch_slot *slot);

/*
 * For a thread about to sleep. Afterwards each fork in `slots` is either plain to see, or will be
 * announced by its owner. Slots that prove to be empty are taken off the list.
 */
void filch_request_steals(struct filch_arena *arena, const struct filch_bitset *slots,
                          const struct filch_slot *own);

#endif
