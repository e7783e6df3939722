#include "runtime/os/signals.h"

#include <limits.h>
#include <pthread.h>

#include "runtime/os/thread.h"

/* A thread that causes one of these while it is blocked kills the process, handler or not. */
#define FAULTS                                                                                  \
  (FILCH_SIGNAL(SIGSEGV) | FILCH_SIGNAL(SIGBUS) | FILCH_SIGNAL(SIGFPE) | FILCH_SIGNAL(SIGILL) | \
   FILCH_SIGNAL(SIGTRAP) | FILCH_SIGNAL(SIGSYS))

#define SIGNAL_COUNT 64

static _Atomic filch_signal_set chosen_for_process, last_of_host;

/* A sigset_t begins with the kernel's words. A call per signal would slow each wake-up. */
union mask {
  sigset_t set;
  unsigned long words[SIGNAL_COUNT / LONG_BIT];
};

static void mask_of(filch_signal_set open, sigset_t *set) {
  union mask mask;
  sigfillset(&mask.set); /* which leaves out libc's own signals */
  for (int i = 0; i < SIGNAL_COUNT / LONG_BIT; i++) mask.words[i] &= ~(open >> i * LONG_BIT);
  *set = mask.set;
}

static filch_signal_set members_of(const sigset_t *set) {
  union mask mask = {.set = *set};
  filch_signal_set members = 0;
  for (int i = 0; i < SIGNAL_COUNT / LONG_BIT; i++) {
    members |= (filch_signal_set)mask.words[i] << i * LONG_BIT;
  }
  return members;
}

static filch_signal_set own_open(void) {
  sigset_t mask;
  return pthread_sigmask(SIG_BLOCK, NULL, &mask) ? 0 : ~members_of(&mask);
}

static void set_own_open(filch_signal_set open) {
  sigset_t mask;
  mask_of(open, &mask);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void filch_signals_choose(filch_signal_set open) { STORE(&chosen_for_process, open, RELAXED); }

static filch_signal_set choice(filch_signal_set chosen) {
  return chosen ? chosen : LOAD(&chosen_for_process, RELAXED);
}

/* Since glibc 2.41, abort() does not unblock SIGABRT before it raises it. */
static filch_signal_set open_at_rest(filch_signal_set chosen) {
  return FAULTS | (choice(chosen) ? choice(chosen) | FILCH_SIGNAL(SIGABRT) : FILCH_SIGNAL(SIGPROF));
}

void filch_signals_mask_at_rest(filch_signal_set chosen, sigset_t *mask) {
  mask_of(open_at_rest(chosen), mask);
}

filch_signal_set filch_signals_of_host(void) {
  filch_signal_set last = LOAD(&last_of_host, RELAXED);
  filch_signal_set open = filch_thread_is_serving() ? last : own_open();
  if (open != last) STORE(&last_of_host, open, RELAXED);
  return open;
}

void filch_signals_begin(struct filch_signals *signals, filch_signal_set chosen) {
  signals->at_rest = open_at_rest(chosen);
  signals->never_open = 0;
  signals->is_closed = signals->follows_giver = !choice(chosen);
}

/* A pending signal is blocked by every thread that could take it, so someone is keeping it. */
void filch_signals_open_slowly(struct filch_signals *signals) {
  sigset_t pending;
  filch_signal_set kept = sigpending(&pending) ? 0 : members_of(&pending);
  set_own_open(signals->at_rest | (LOAD(&signals->given, RELAXED) & ~signals->never_open & ~kept));
  signals->is_closed = false;
}

void filch_signals_close(struct filch_signals *signals) {
  if (signals->is_closed || !signals->follows_giver) return;
  set_own_open(signals->at_rest);
  signals->is_closed = true;
}

void filch_signals_run_hook(struct filch_signals *signals, void (*hook)(void *), void *arg) {
  filch_signals_open(signals);
  filch_signal_set before = own_open();
  hook(arg);
  filch_signal_set after = own_open();
  signals->never_open = before & ~after;
  signals->at_rest = (signals->at_rest & after) | (after & ~before);
  filch_signals_close(signals);
}
