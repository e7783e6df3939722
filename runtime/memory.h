/* Memory for structs whose fields are laid out by cache line. */
#ifndef FILCH_RUNTIME_MEMORY_H
#define FILCH_RUNTIME_MEMORY_H

#include <stdlib.h>
#include <string.h>

#include "deque/atomics.h"

/* Zeroed, and aligned to a pair of lines, which some CPUs fetch together. Freed with free(). */
static inline void *filch_allocate_lines(size_t size) {
  const size_t pair = (size_t)2 * CACHE_LINE;
  void *block = aligned_alloc(pair, (size + pair - 1) / pair * pair);
  return block ? memset(block, 0, size) : NULL;
}

#endif
