/* The short busy wait that comes before a sleep. */
#ifndef FILCH_RUNTIME_SYNC_SPIN_H
#define FILCH_RUNTIME_SYNC_SPIN_H

#include "deque/atomics/atomics.h"
#include "runtime/os/clock.h"
#include "runtime/os/thread.h"

/* About what it takes a sleeper to get running again. */
#define FILCH_SPIN_TIME (60 * MICROSECONDS)

enum filch_spin_style {
  FILCH_SPIN_NEVER,    /* the thread awaited cannot run while this one does */
  FILCH_SPIN_YIELDING, /* more threads are awake than there are CPUs */
  FILCH_SPIN_PAUSING,
};

struct filch_spin {
  enum filch_spin_style style;
  int64_t start, now;
  int64_t last_probe, probe_gap;
};

static inline struct filch_spin filch_spin_begin(enum filch_spin_style style) {
  int64_t now = filch_clock_now();
  return (struct filch_spin){.style = style, .start = now, .now = now};
}

static inline int64_t filch_spin_elapsed(const struct filch_spin *spin) {
  return spin->now - spin->start;
}

/* Waits a moment. False when it is time to sleep instead. */
static inline bool filch_spin_again(struct filch_spin *spin) {
  if (spin->style == FILCH_SPIN_NEVER || filch_spin_elapsed(spin) >= FILCH_SPIN_TIME) return false;
  if (spin->style == FILCH_SPIN_YIELDING) {
    filch_thread_yield();
  } else {
    filch_cpu_relax();
  }
  spin->now = filch_clock_now();
  return true;
}

/* Whether to look at other threads' memory now. That slows them, so the gaps grow. */
static inline bool filch_spin_may_probe(struct filch_spin *spin) {
  if (spin->now - spin->last_probe < spin->probe_gap) return false;
  spin->last_probe = spin->now;
  if (spin->probe_gap < 3 * MICROSECONDS) spin->probe_gap += spin->probe_gap / 2 + 100;
  return true;
}

static inline void filch_spin_put_off_probe(struct filch_spin *spin, int64_t delay) {
  spin->last_probe = spin->now;
  spin->probe_gap = delay;
}

#endif
