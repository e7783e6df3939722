#include "runtime/algorithms/blocks.h"

#include <stdlib.h>

#include "runtime/base/status.h"
#include "runtime/context/user_call.h"

/* Few iterations may be slow ones, so a short range still gets a block for each of many threads. */
#define FEW_BLOCKS 64
/* A range gets more only once they are this long, and only as many as the stack has values for. */
#define LONG_BLOCK 256
#define MAX_BLOCKS 512

static filch_status check_reducer(const filch_reducer *reducer) {
  if (!reducer) return filch_fail_null("reducer");
  if (!reducer->value_size) return filch_fail_because(FILCH_INVALID, "reducer.value_size is 0");
  if (!reducer->identity) return filch_fail_null("reducer.identity");
  if (!reducer->fold) return filch_fail_null("reducer.fold");
  return reducer->combine ? FILCH_OK : filch_fail_null("reducer.combine");
}

void filch_blocks_cut(struct filch_blocks *blocks, size_t length) {
  size_t items = filch_length(blocks->begin, blocks->end);
  size_t min = blocks->options->min_grain;
  blocks->length = filch_max(length, min);
  blocks->count = items / blocks->length;
  size_t rest = items % blocks->length;
  if (rest && (rest >= min || !blocks->count)) blocks->count++;
}

static size_t block_length(size_t items, size_t value_size) {
  size_t room = filch_min(FILCH_BLOCKS_ON_STACK / value_size, MAX_BLOCKS);
  size_t wanted = filch_max(filch_min(items / LONG_BLOCK, room), FEW_BLOCKS);
  return items ? filch_divide_up(items, wanted) : 1;
}

/* A single block needs none: it is folded into the result. */
static void find_room(struct filch_blocks *blocks, void *result) {
  size_t size = blocks->reducer->value_size;
  blocks->borrowed = NULL;
  blocks->values = blocks->on_stack;
  if (blocks->count > 1 && size <= FILCH_BLOCKS_ON_STACK / blocks->count) return;
  if (blocks->count > 1 && size < SIZE_MAX / MAX_BLOCKS) {
    size_t lines = filch_divide_up(blocks->count * size, CACHE_LINE);
    blocks->values = blocks->borrowed = aligned_alloc(CACHE_LINE, lines * CACHE_LINE);
    if (blocks->borrowed) return;
  }
  blocks->count = filch_min(blocks->count, 1);
  blocks->values = result;
}

filch_status filch_blocks_open(struct filch_blocks *blocks, filch_pool *pool, size_t begin,
                               size_t end, const filch_reducer *reducer, void *ctx, void *result,
                               const filch_loop_options *options) {
  filch_status status = check_reducer(reducer);
  if (!status) status = filch_loop_check_options(&options, &blocks->room);
  if (status) return status;
  if (result == reducer->identity) {
    return filch_fail_because(FILCH_INVALID, "reducer.identity is also where the result goes");
  }
  blocks->pool = pool;
  blocks->reducer = reducer;
  blocks->ctx = ctx;
  blocks->options = options;
  blocks->begin = begin;
  blocks->end = end;
  filch_blocks_cut(blocks, block_length(filch_length(begin, end), reducer->value_size));
  find_room(blocks, result);
  filch_value_copy(reducer, result, reducer->identity);
  return FILCH_OK;
}

filch_status filch_blocks_close(struct filch_blocks *blocks) {
  free(blocks->borrowed);
  return filch_loop_outcome(blocks->options);
}

void filch_blocks_split(const struct filch_blocks *blocks, size_t first, size_t end,
                        filch_range_fn *body, void *context, filch_fold_fn *site) {
  /* The bodies watch for a stop themselves, since even a block that is left out needs a value. */
  struct filch_loop loop = {body, context, NULL, 1};
  filch_split(blocks->pool, &loop, first, end, (uintptr_t)site, (float)blocks->length);
}

void filch_blocks_fold(const struct filch_blocks *blocks, size_t block, size_t place) {
  const filch_reducer *reducer = blocks->reducer;
  void *value = filch_block_value(blocks, place);
  filch_value_copy(reducer, value, reducer->identity);
  if (filch_loop_must_stop(blocks->options)) return;
  CALL_USER(reducer->fold, filch_block_begin(blocks, block), filch_block_begin(blocks, block + 1),
            value, blocks->ctx);
}
