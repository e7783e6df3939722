#include "runtime/os/memory.h"

#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "deque/atomics/atomics.h"

/* Advice that the kernel does not take, as for locked pages, is no error of the caller's. */
static void advise_within(void *block, size_t size, uintptr_t page, int advice) {
  uintptr_t first = ((uintptr_t)block + page - 1) / page * page;
  uintptr_t end = ((uintptr_t)block + size) / page * page;
  int callers_errno = errno;
  if (first < end) madvise((void *)first, end - first, advice);
  errno = callers_errno;
}

void *filch_allocate_lines(size_t size) {
  const size_t pair = (size_t)2 * CACHE_LINE;
  void *block = aligned_alloc(pair, (size + pair - 1) / pair * pair);
  return block ? memset(block, 0, size) : NULL;
}

void *filch_allocate_scratch(size_t size) {
  const uintptr_t huge_page = (uintptr_t)2 << 20;
  if (size > PTRDIFF_MAX) return NULL; /* rounding up might wrap */
  void *block = aligned_alloc(CACHE_LINE, (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE);
  if (block) advise_within(block, size, huge_page, MADV_HUGEPAGE);
  return block;
}

void filch_free_to_system(void *block) {
  advise_within(block, malloc_usable_size(block), (uintptr_t)getpagesize(), MADV_DONTNEED);
  free(block);
}

bool filch_can_map(size_t size) {
  void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED && munmap(pages, size) == 0;
}

static size_t thread_locals_size;

static int add_thread_locals(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  for (size_t i = 0; i < object->dlpi_phnum; i++) {
    if (object->dlpi_phdr[i].p_type == PT_TLS) thread_locals_size += object->dlpi_phdr[i].p_memsz;
  }
  return 0;
}

/* What is loaded later does not add to it, and asking later would take the loader's lock. */
__attribute__((constructor(101))) static void measure_thread_locals(void) {
  dl_iterate_phdr(add_thread_locals, NULL);
}

size_t filch_thread_locals_size(void) {
  const size_t negligible = (size_t)16 << 10;
  return thread_locals_size / negligible * negligible;
}
