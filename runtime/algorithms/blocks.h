/* A range cut into blocks by its length alone, with one value for each. Reduce and scan use it. */
#ifndef FILCH_RUNTIME_ALGORITHMS_BLOCKS_H
#define FILCH_RUNTIME_ALGORITHMS_BLOCKS_H

#include <string.h>

#include "runtime/algorithms/split.h"

#define FILCH_BLOCKS_ON_STACK 4096

struct filch_blocks {
  filch_pool *pool;
  const filch_reducer *reducer;
  void *ctx;
  const filch_loop_options *options;
  size_t begin, end;
  size_t count;  /* 0 for an empty range, and 1 if there was no memory for more */
  size_t length; /* of each but the last, which takes what is left */
  unsigned char *values;
  void *borrowed; /* from the heap, or NULL */
  struct filch_loop_room room;
  alignas(CACHE_LINE) unsigned char on_stack[FILCH_BLOCKS_ON_STACK];
};

/* Checks the caller's arguments, and on success sets `*result` to the identity. */
filch_status filch_blocks_open(struct filch_blocks *blocks, filch_pool *pool, size_t begin,
                               size_t end, const filch_reducer *reducer, void *ctx, void *result,
                               const filch_loop_options *options);

/* Returns the loop's status. */
filch_status filch_blocks_close(struct filch_blocks *blocks);

/* Runs `body` over a range of block numbers. `site` is the user's function that it calls. */
void filch_blocks_split(const struct filch_blocks *blocks, size_t first, size_t end,
                        filch_range_fn *body, void *context, filch_fold_fn *site);

/* Cuts the range into blocks of `length`, or of `min_grain`. It does not make room for values. */
void filch_blocks_cut(struct filch_blocks *blocks, size_t length);

/* Sets the value at `place` to that of the block's items, or after a stop, of none. */
void filch_blocks_fold(const struct filch_blocks *blocks, size_t block, size_t place);

/* `block` may be `count`, for the end of the last. */
static inline size_t filch_block_begin(const struct filch_blocks *blocks, size_t block) {
  return block == blocks->count ? blocks->end : blocks->begin + block * blocks->length;
}

static inline void *filch_block_value(const struct filch_blocks *blocks, size_t place) {
  return blocks->values + place * blocks->reducer->value_size;
}

static inline void filch_value_copy(const filch_reducer *reducer, void *to, const void *from) {
  if (reducer->value_size == sizeof(uint64_t)) {
    memcpy(to, from, sizeof(uint64_t)); /* the usual size, without a call */
  } else {
    memcpy(to, from, reducer->value_size);
  }
}

#endif
