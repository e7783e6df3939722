/* Taking another thread's fork, and running it. */
#ifndef FILCH_RUNTIME_FORK_STEAL_H
#define FILCH_RUNTIME_FORK_STEAL_H

#include "runtime/fork/slot.h"
#include "runtime/os/clock.h"

/* How long a thief waits for an answer before it forces a steal: about what that costs. */
#define FILCH_STEAL_PATIENCE (15 * MICROSECONDS)

/*
 * Takes the victim's oldest fork, unless an `ancestor` is given that it does not descend from. If
 * none is published it raises the steal request, or if that is unanswered, tries a forced steal.
 */
bool filch_steal_fork(struct filch_slot *thief, struct filch_slot *victim,
                      const filch_frame *ancestor, bool may_force, struct filch_job *fork);

/* These two, from forced_steal.c, are for an owner that does not answer. Use a read section. */

/* The oldest frame that is forked, unjoined and not yet published or stolen, or NULL. */
filch_frame *filch_oldest_private_fork(struct filch_slot *victim);

/* Claims that frame. Without `may_fence` it pays for no barrier, and takes only a fenced one. */
enum filch_take filch_force_steal(struct filch_slot *thief, struct filch_slot *victim,
                                  const filch_frame *ancestor, bool may_fence,
                                  struct filch_job *fork);

/* Whether the victim seems to have a fork to take. If not, it raises the steal request. */
bool filch_steal_looks_possible(struct filch_slot *victim, bool may_force);

/* Runs a stolen fork and tells its owner. The thread stays in the fork's floating-point mode. */
void filch_run_stolen(struct filch_slot *slot, struct filch_job fork, filch_frame *cursor);

/* Only reads. It may miss a private fork unless filch_request_steals came first. */
bool filch_slot_holds_forks(struct filch_slot *slot);

/*
 * For a thread about to sleep. Afterwards each fork in `slots` is either visible to it, or will be
 * published by its owner. It also clears the bits of slots that prove to be empty.
 */
void filch_request_steals(struct filch_arena *arena, const struct filch_bitset *slots,
                          const struct filch_slot *own);

#endif
