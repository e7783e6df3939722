/* Reduction: fold each block, then combine the blocks' values in a fixed binary tree. */
#include "runtime/algorithms/blocks.h"
#include "runtime/base/status.h"
#include "runtime/context/user_call.h"

static void fold_blocks(size_t first, size_t end, void *blocks) {
  for (; first < end; first++) filch_blocks_fold(blocks, first, first);
}

/* One level of the tree. Its values are `stride` blocks apart, and each pair ends up in its left.
 */
struct level {
  const struct filch_blocks *blocks;
  size_t stride;
};

static void combine_pairs(size_t begin, size_t end, void *context) {
  const struct level *level = context;
  const struct filch_blocks *blocks = level->blocks;
  for (size_t pair = begin; pair < end; pair++) {
    size_t left = 2 * pair * level->stride;
    CALL_USER(blocks->reducer->combine, filch_block_value(blocks, left),
              filch_block_value(blocks, left + level->stride), blocks->ctx);
  }
}

static void reduce(void *context, filch_frame *cursor) {
  (void)cursor;
  struct filch_blocks *blocks = context;
  filch_blocks_split(blocks, 0, blocks->count, fold_blocks, blocks, blocks->reducer->fold);
  for (size_t stride = 1; stride < blocks->count; stride *= 2) {
    struct filch_loop loop = {combine_pairs, &(struct level){blocks, stride}, NULL, 1};
    size_t pairs = filch_divide_up(blocks->count, stride) / 2;
    filch_split(blocks->pool, &loop, 0, pairs, (uintptr_t)blocks->reducer->combine, 1);
  }
}

filch_status filch_reduce(filch_pool *pool, size_t begin, size_t end, const filch_reducer *reducer,
                          void *ctx, void *result, const filch_loop_options *options) {
  if (!result) return filch_fail_null("result");
  struct filch_blocks blocks;
  filch_status status = filch_blocks_open(&blocks, pool, begin, end, reducer, ctx, result, options);
  if (status) return status;
  if (blocks.count > 0) filch_split_enter(pool, reduce, &blocks);
  if (blocks.count > 1) filch_value_copy(reducer, result, blocks.values);
  return filch_blocks_close(&blocks);
}
