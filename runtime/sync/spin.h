/* The short busy wait that comes before a sleep. A thread spins only where that has lately paid. */
#ifndef FILCH_RUNTIME_SYNC_SPIN_H
#define FILCH_RUNTIME_SYNC_SPIN_H

#include "deque/atomics/atomics.h"
#include "runtime/os/clock.h"

/* About what it takes a sleeper to get running again. */
#define FILCH_SPIN_TIME (60 * MICROSECONDS)

/* How one thread has fared in one kind of wait. Zeroed, it does not spin. See README.md. */
struct filch_spin_history {
  uint8_t credit;  /* so many more spins may fail */
  uint8_t skips;   /* without credit: so many more short sleeps come before the next try */
  uint8_t backoff; /* the `skips` for when that try fails */
  bool shares_cpu; /* with the thread that last woke it, which cannot run while this one spins */
};

struct filch_spin {
  struct filch_spin_history *history; /* may be NULL */
  int64_t limit;
  int64_t start, now;
  int64_t last_probe, probe_gap;
  bool has_spun;
};

/* It lasts for `limit` at most, and not at all if `history` speaks against it. */
static inline struct filch_spin filch_spin_begin(struct filch_spin_history *history,
                                                 int64_t limit) {
  if (history && history->credit + CAPACITY(0, 1) == 0) limit = 0;
  int64_t now = filch_clock_now();
  return (struct filch_spin){.history = history, .limit = limit, .start = now, .now = now};
}

static inline int64_t filch_spin_elapsed(const struct filch_spin *spin) {
  return spin->now - spin->start;
}

/* Waits a moment. False when it is time to sleep instead. */
static inline bool filch_spin_again(struct filch_spin *spin) {
  if (filch_spin_elapsed(spin) >= spin->limit) return false;
  filch_cpu_relax();
  spin->now = filch_clock_now();
  return spin->has_spun = true;
}

/* Tells its history whether it found what it was waiting for. Returns `has_paid`. */
bool filch_spin_end(const struct filch_spin *spin, bool has_paid);

/* After the sleep that followed a spin, or took its place, and began at `since`. */
void filch_spin_note_sleep(struct filch_spin_history *history, int64_t since);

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

/* A short sleep. Unlike a yield, it lets a lower priority run, and loses no time slice. */
void filch_nap(void);

/* Waits for a few stores by another thread: pauses at first, then naps. `*tries` starts at 0. */
void filch_back_off(unsigned *tries);

#endif
