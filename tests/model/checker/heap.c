#include "tests/model/checker/heap.h"

#include <stdalign.h>
#include <string.h>

#include "tests/model/checker/report.h"
#include "tests/model/checker/search.h"
#include "tests/model/checker/threads.h"
#include "tests/support/check.h"
// It comes last, so that it renames only what follows.
#include "tests/model/checker/stand_ins.h"
#undef memset

static alignas(4096) char arena[4 << 20];
static size_t arena_used;
static struct block blocks[1024];
static size_t block_count;

void heap_reset(void) { arena_used = block_count = 0; }

struct block *heap_block_at(uintptr_t address) {
  if (address - (uintptr_t)arena >= sizeof arena || block_count == 0) return NULL;
  size_t low = 0, high = block_count;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    *(blocks[middle].start <= address ? &low : &high) = middle;
  }
  return &blocks[low];
}

void heap_check_leaks(void) {
  for (struct block *block = blocks; block < blocks + block_count; block++) {
    if (block->is_freed) continue;
    report_failure("leak of %zu bytes, from %s", block->size, shadow_describe(&block->allocation));
  }
}

static void *allocate(size_t alignment, size_t size, int filler, const void *code) {
  if (search_runs_short()) return NULL;
  size_t offset = (arena_used + alignment - 1) / alignment * alignment;
  arena_used = offset + size + 16;  // the gap shows up an overrun
  if (arena_used > sizeof arena || block_count == LENGTH(blocks)) model_fail("the heap is full");
  blocks[block_count++] = (struct block){.start = (uintptr_t)&arena[offset],
                                         .size = size,
                                         .allocation = shadow_access_now(PLAIN_WRITE, code)};
  return memset(&arena[offset], filler, size);
}

static struct block *live_block(void *start) {
  struct block *block = heap_block_at((uintptr_t)start);
  if (!block || block->start != (uintptr_t)start) model_fail("%p is not a block", start);
  if (block->is_freed) model_fail("%p has been freed already", start);
  return block;
}

enum { JUNK = 0xa5 };

void *malloc(size_t size) { return allocate(16, size, JUNK, CALLER); }
void *calloc(size_t count, size_t size) { return allocate(16, count * size, 0, CALLER); }
void *aligned_alloc(size_t alignment, size_t size) {
  return allocate(alignment, size, JUNK, CALLER);
}

void free(void *start) {
  if (!start) return;
  struct block *block = live_block(start);
  report_event("frees", NULL, start, block->size);
  shadow_free(block, CALLER);
  block->is_freed = true;
}

size_t malloc_usable_size(void *start) { return live_block(start)->size; }

// The library maps memory only to see whether it can.
void *mmap(void) { return arena; }
int munmap(void) { return 0; }

int madvise(void) { return 0; }
