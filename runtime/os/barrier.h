/* A memory barrier on every thread of the process, paid for by the thread that asks. */
#ifndef FILCH_RUNTIME_OS_BARRIER_H
#define FILCH_RUNTIME_OS_BARRIER_H

#include <stdbool.h>

/* Call before the first barrier. Calling again does no harm. */
void filch_barrier_prepare(void);

/* False, now and from then on, if the kernel refuses. */
bool filch_barrier(void);

bool filch_barrier_works(void);

#endif
