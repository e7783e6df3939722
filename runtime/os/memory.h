/* The heap, where plain malloc and free will not do. */
#ifndef FILCH_RUNTIME_OS_MEMORY_H
#define FILCH_RUNTIME_OS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, and aligned to a pair of cache lines, which some CPUs fetch together. NULL on failure. */
void *filch_allocate_lines(size_t size);

/* Not zeroed, aligned to a cache line, and in huge pages where that pays. NULL on failure. */
void *filch_allocate_scratch(size_t size);

/* Frees a block and drops its pages, which malloc would otherwise keep resident. */
void filch_free_to_system(void *block);

/* About how much of each new thread's stack glibc takes for thread-local variables. */
size_t filch_thread_locals_size(void);

/* Whether the process could map that many more bytes at this moment. */
bool filch_can_map(size_t size);

#endif
