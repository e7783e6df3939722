#include "runtime/os/memory.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "deque/atomics.h"

void *filch_allocate_lines(size_t size) {
  const size_t pair = (size_t)2 * CACHE_LINE;
  void *block = aligned_alloc(pair, (size + pair - 1) / pair * pair);
  return block ? memset(block, 0, size) : NULL;
}

void *filch_allocate_scratch(size_t size) {
  const uintptr_t huge_page = (uintptr_t)2 << 20;
  void *block = aligned_alloc(CACHE_LINE, (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE);
  uintptr_t first = ((uintptr_t)block + huge_page - 1) / huge_page * huge_page;
  uintptr_t end = ((uintptr_t)block + size) / huge_page * huge_page;
  if (block && first < end) madvise((void *)first, end - first, MADV_HUGEPAGE);
  return block;
}

void filch_free_to_system(void *block) {
  uintptr_t page = (uintptr_t)getpagesize();
  uintptr_t first = ((uintptr_t)block + page - 1) / page * page;
  uintptr_t end = ((uintptr_t)block + malloc_usable_size(block)) / page * page;
  if (first < end) madvise((void *)first, end - first, MADV_DONTNEED);
  free(block);
}
