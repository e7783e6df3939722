/*
 * Follows the CPU count. It has no timer, which an idle process would pay for: threads that are at
 * work and have read the clock anyway take turns to look.
 */
#ifndef FILCH_RUNTIME_POOL_CPU_WATCH_H
#define FILCH_RUNTIME_POOL_CPU_WATCH_H

#include "deque/atomics/atomics.h"

/* Seldom written, and often read. */
extern struct filch_cpu_watch {
  alignas(CACHE_LINE) _Atomic unsigned count;
  _Atomic int64_t due;
} filch_cpu_watch __attribute__((visibility("hidden")));

/* filch_cpu_count as it was at the last look. Making a pool counts as one; before any, it is 0. */
static inline unsigned filch_cpus_seen(void) { return GLANCE(&filch_cpu_watch.count, RELAXED); }

/* Counts afresh, and leaves the common pool's size to the next look. */
unsigned filch_cpu_watch_count(void);

void filch_cpu_watch_look(int64_t now);

/* `now` is from filch_clock_now. It may start threads, so the caller holds no pool's lock. */
static inline void filch_cpu_watch_poll(int64_t now) {
  if (UNLIKELY(now >= GLANCE(&filch_cpu_watch.due, RELAXED))) filch_cpu_watch_look(now);
}

/* One less than the CPUs, since a caller joins in, but at least one. */
static inline unsigned filch_default_workers(unsigned cpus) { return cpus > 1 ? cpus - 1 : 1; }

#endif
