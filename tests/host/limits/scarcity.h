// Stands in for the allocator, mmap and pthread_create in the whole process, so that the calls of
// the shared library, libc and liburcu can be refused as well.
#ifndef FILCH_TESTS_HOST_LIMITS_SCARCITY_H
#define FILCH_TESTS_HOST_LIMITS_SCARCITY_H

#include <stdbool.h>

enum resource { ALLOCATIONS = 1, MAPPINGS = 2, THREADS = 4, EVERYTHING = 7 };

// Grants `granted` more requests for those resources, and then refuses one, or all if it `lasts`.
void scarcity_begin(enum resource resources, long granted, bool lasts);
// Ends a shortage that lasts. A single refusal is still to come.
void scarcity_ease(void);
void scarcity_end(void);

// Since the beginning.
long scarcity_refusals(void);

long blocks_in_use(void);

#endif
