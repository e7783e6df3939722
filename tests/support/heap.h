// How much of the heap is allocated. Unlike the resident size, it ignores what malloc keeps back.
#ifndef FILCH_TESTS_SUPPORT_HEAP_H
#define FILCH_TESTS_SUPPORT_HEAP_H

#define KIB 1024L
#define MIB (1024 * KIB)

// For the whole process, to within the few KiB that each thread caches.
long heap_in_use(void);

#endif
