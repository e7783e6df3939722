/* Taking private frames from an owner that does not answer, because it is blocked or computing. */
#ifndef FILCH_RUNTIME_FORK_FORCED_STEAL_H
#define FILCH_RUNTIME_FORK_FORCED_STEAL_H

#include "runtime/fork/slot.h"

/* Both need a read section. */

/* The oldest frame that is forked, unjoined and not yet published or stolen, or NULL. */
filch_frame *filch_oldest_private_fork(struct filch_slot *victim);

/*
 * Claims that frame for `thief`, unless an `ancestor` is given that it does not descend from. Only
 * with `may_fence` does it pay for a barrier; without, it takes what an earlier one has fenced.
 */
enum filch_take filch_force_steal(struct filch_slot *thief, struct filch_slot *victim,
                                  const filch_frame *ancestor, bool may_fence,
                                  struct filch_job *fork);

#endif
