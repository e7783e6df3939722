/* Waiting for other threads' work: help with its descendants, and sleep if there are none. */
#ifndef FILCH_RUNTIME_FORK_JOIN_H
#define FILCH_RUNTIME_FORK_JOIN_H

#include "runtime/fork/slot.h"
#include "runtime/sync/spin.h"

struct filch_joiner {
  struct filch_slot *slot;
  filch_frame *frame;            /* a stolen frame of that slot, or a root's */
  struct filch_eventcount *news; /* the slot's, or the root's */
  /* Whether to stop waiting. Without `looks_closely` it must be cheap, and may miss a reason. */
  bool (*is_over)(filch_frame *frame, bool looks_closely);
  bool may_steal; /* false if the slot has private frames, for lack of memory */

  bool is_sleeper; /* it has set `sleeps_on`, and is counted in `sleeping_joiners` */
  bool stole;
  struct filch_job fork;
};

/* Set the first five fields. Returns once it has run one descendant, been woken, or `is_over`. */
void filch_help_or_wait(struct filch_joiner *joiner);

/* For the arena's `wait`. The first is asked while it spins, and the second around its sleep. */
bool filch_joiner_poll(void *joiner, struct filch_spin *spin);
bool filch_joiner_has_news(void *joiner);

#endif
