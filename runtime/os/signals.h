/*
 * The signal masks of the library's threads. Each starts at rest: it blocks all but faults and
 * SIGPROF, or all but a set that the host has chosen. Unless the host has, a worker opens what the
 * thread that gave it work had open, until it sleeps again.
 */
#ifndef FILCH_RUNTIME_OS_SIGNALS_H
#define FILCH_RUNTIME_OS_SIGNALS_H

#include <filch/process.h>
#include <signal.h>
#include "deque/atomics/atomics.h"

/* One worker's. Only its own thread writes it, but for `given`. */
struct filch_signals {
  _Atomic filch_signal_set given; /* written by whoever starts or wakes it */
  filch_signal_set at_rest;
  filch_signal_set never_open; /* a thread_start hook has blocked these */
  bool follows_giver, is_closed;
};

/* Chooses the set for pools that have not chosen their own. 0 restores the default. */
void filch_signals_choose(filch_signal_set open);

/* The mask that a new thread starts with. `chosen` may be 0. */
void filch_signals_mask_at_rest(filch_signal_set chosen, sigset_t *mask);

/* What the calling thread has open, if it is the host's. Otherwise what one of those last had. */
filch_signal_set filch_signals_of_host(void);

/* The rest is for a worker's own thread. */

void filch_signals_begin(struct filch_signals *signals, filch_signal_set chosen);
void filch_signals_open_slowly(struct filch_signals *signals);

/* Before user code. */
static inline void filch_signals_open(struct filch_signals *signals) {
  if (UNLIKELY(signals->is_closed)) filch_signals_open_slowly(signals);
}

/* Before a sleep. */
void filch_signals_close(struct filch_signals *signals);

/* Runs a hook with the signals open. What it blocks or opens stays so for the thread's life. */
void filch_signals_run_hook(struct filch_signals *signals, void (*hook)(void *), void *arg);

#endif
