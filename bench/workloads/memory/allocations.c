/* Stands in front of glibc's allocator, so that it also sees the calls of a shared libfilch. */
#include "bench/workloads/memory/allocations.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

static atomic_size_t total;
static atomic_bool counting; /* off in timed workloads, which the shared total would slow down */

size_t bytes_ever_allocated(void) {
  counting = true;
  return atomic_load_explicit(&total, memory_order_relaxed);
}

/* Sanitizers define these functions themselves. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *ptr, size_t size) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static size_t counted(size_t bytes) {
  if (counting) atomic_fetch_add_explicit(&total, bytes, memory_order_relaxed);
  return bytes;
}

void *malloc(size_t size) { return glibc_malloc(counted(size)); }

void *calloc(size_t nmemb, size_t size) {
  counted(nmemb * size);
  return glibc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) { return glibc_realloc(ptr, counted(size)); }

void *aligned_alloc(size_t alignment, size_t size) {
  return glibc_memalign(alignment, counted(size));
}

int posix_memalign(void **memptr, size_t alignment, size_t size) {
  *memptr = aligned_alloc(alignment, size);
  return *memptr ? 0 : ENOMEM;
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
  return mmap64(addr, counted(len), prot, flags, fd, offset);
}

#endif
