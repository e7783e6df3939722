/*
 * Freed futures, kept for the next ones. Each is an ordinary block from malloc. A thread has a few
 * of each size, and trades them in batches with a global cache that all threads share.
 */
#ifndef FILCH_EXECUTOR_FUTURE_ALLOCATOR_H
#define FILCH_EXECUTOR_FUTURE_ALLOCATOR_H

#include <assert.h>

#include "deque/atomics/atomics.h"

/* With malloc's header, each is a round number. */
#define FILCH_BLOCK_SMALL 88
#define FILCH_BLOCK_MEDIUM 120
#define FILCH_BLOCK_LARGE 248
#define FILCH_BLOCK_HUGE 1016

#define FILCH_BLOCK_SIZES 4
#define FILCH_THREAD_CACHE_ROOM 64

/* A block is prefetched this many allocations before it is needed. */
#define FILCH_THREAD_CACHE_LOOK_AHEAD 8

struct filch_thread_cache {
  size_t count;
  void *blocks[FILCH_THREAD_CACHE_ROOM];
};

/* One for each size. NULL until the thread has a block to keep. */
extern _Thread_local struct filch_thread_cache *filch_thread_caches
    __attribute__((tls_model("initial-exec")));

static inline unsigned filch_block_grade(size_t size) {
  return (unsigned)((size > FILCH_BLOCK_SMALL) + (size > FILCH_BLOCK_MEDIUM) +
                    (size > FILCH_BLOCK_LARGE));
}

void *filch_block_take_slowly(unsigned grade);
void filch_block_give_slowly(void *block, unsigned grade);

/* NULL if short of memory. */
static inline void *filch_block_take(size_t size) {
  assert(size <= FILCH_BLOCK_HUGE);
  unsigned grade = filch_block_grade(size);
  struct filch_thread_cache *caches = filch_thread_caches;
  if (UNLIKELY(!caches || caches[grade].count <= FILCH_THREAD_CACHE_LOOK_AHEAD)) {
    return filch_block_take_slowly(grade);
  }
  struct filch_thread_cache *cache = &caches[grade];
  size_t top = --cache->count;
  const char *coming = cache->blocks[top - FILCH_THREAD_CACHE_LOOK_AHEAD];
  filch_prefetch_to_write(coming);
  filch_prefetch_to_write(coming + CACHE_LINE);
  return cache->blocks[top];
}

/* Any thread may give a block back. It never waits for another. */
static inline void filch_block_give(void *block, size_t size) {
  unsigned grade = filch_block_grade(size);
  struct filch_thread_cache *caches = filch_thread_caches;
  if (UNLIKELY(!caches || caches[grade].count == FILCH_THREAD_CACHE_ROOM)) {
    filch_block_give_slowly(block, grade);
  } else {
    caches[grade].blocks[caches[grade].count++] = block;
  }
}

#endif
