#include "tests/host/limits/scarcity.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

static atomic_int scarce;
static atomic_bool is_lasting;
static atomic_long grants_left, refusals, blocks;

// As with a real limit, the room that a thread has just given back is there for its next request.
static _Thread_local size_t unmapped;

void scarcity_begin(enum resource resources, long granted, bool lasts) {
  grants_left = granted;
  is_lasting = lasts;
  refusals = 0;
  scarce = (int)resources;
}

void scarcity_ease(void) { is_lasting = false; }

void scarcity_end(void) { scarce = 0; }

long scarcity_refusals(void) { return refusals; }

long blocks_in_use(void) { return blocks; }

static bool grants(enum resource resource) {
  if (!(scarce & (int)resource)) return true;
  long left = grants_left--;
  if (left > 0 || (left < 0 && !is_lasting)) return true;
  refusals++;
  errno = ENOMEM;
  return false;
}

static void *counted(void *block) {
  if (block) blocks++;
  return block;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved

void *malloc(size_t size) { return grants(ALLOCATIONS) ? counted(__libc_malloc(size)) : NULL; }

void *calloc(size_t count, size_t size) {
  return grants(ALLOCATIONS) ? counted(__libc_calloc(count, size)) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size) {
  return grants(ALLOCATIONS) ? counted(__libc_memalign(alignment, size)) : NULL;
}

int posix_memalign(void **block, size_t alignment, size_t size) {
  *block = aligned_alloc(alignment, size);
  return *block ? 0 : ENOMEM;
}

void *realloc(void *block, size_t size) {
  if (!block) return malloc(size);
  return grants(ALLOCATIONS) ? __libc_realloc(block, size) : NULL;
}

void free(void *block) {
  if (block) blocks--;
  __libc_free(block);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
  bool has_room = size < unmapped || grants(MAPPINGS);
  unmapped = 0;
  if (!has_room) return MAP_FAILED;
  return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

int munmap(void *address, size_t size) {
  unmapped = size;
  return (int)syscall(SYS_munmap, address, size);
}

static __typeof__(pthread_create) *start_thread;

__attribute__((constructor)) static void find_start_thread(void) {
  *(void **)&start_thread = dlsym(RTLD_NEXT, "pthread_create");
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *arg) {
  return grants(THREADS) ? start_thread(thread, attributes, start, arg) : EAGAIN;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
