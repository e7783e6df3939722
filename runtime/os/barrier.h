/* A memory barrier on every thread of the process, paid for by the thread that asks. */
#ifndef FILCH_RUNTIME_OS_BARRIER_H
#define FILCH_RUNTIME_OS_BARRIER_H

#include "deque/atomics/atomics.h"

/* Call before the first barrier. Calling again does no harm. */
void filch_barrier_prepare(void);

/* False if the kernel refuses, or has ever refused. */
bool filch_barrier(void);

/* The same barrier without membarrier. It cannot fail, and may take milliseconds. */
void filch_barrier_slowly(void);

extern _Atomic bool filch_barrier_is_refused __attribute__((visibility("hidden")));

static inline bool filch_barrier_works(void) {
  return !GLANCE(&filch_barrier_is_refused, SEQ_CST); /* against the store in barrier.c */
}

#endif
