/* Reduce and scan. Both cut the range into blocks by its length alone, with a value for each. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/algorithms/split.h"
#include "runtime/base/status.h"
#include "runtime/pool/pool.h"
#include "runtime/scheduler/job.h"

/* Few iterations may be slow ones, so a short range still gets a block for each of many threads. */
#define FEW_BLOCKS 64
/* A range gets more only once they are this long, and only as many as the stack has values for. */
#define LONG_BLOCK 256
#define MAX_BLOCKS 512
#define STACK_BYTES 4096

struct blocks {
  const filch_reducer *reducer;
  void *ctx;
  const filch_loop_options *options;
  size_t begin, end;
  size_t count;  /* 0 for an empty range, and 1 if there was no memory for more */
  size_t length; /* of each but the last, which takes what is left */
  unsigned char *values;
  void *borrowed; /* from the heap, or NULL */
  struct filch_loop_room room;
  alignas(CACHE_LINE) unsigned char on_stack[STACK_BYTES];
};

/* `block` may be `count`, for the end of the last. */
static inline size_t block_begin(const struct blocks *blocks, size_t block) {
  return block == blocks->count ? blocks->end : blocks->begin + block * blocks->length;
}

static inline void *block_value(const struct blocks *blocks, size_t place) {
  return blocks->values + place * blocks->reducer->value_size;
}

static inline void copy_value(const filch_reducer *reducer, void *to, const void *from) {
  if (reducer->value_size == sizeof(uint64_t)) {
    memcpy(to, from, sizeof(uint64_t)); /* the usual size, without a call */
  } else {
    memcpy(to, from, reducer->value_size);
  }
}

static filch_status check_reducer(const filch_reducer *reducer) {
  if (!reducer) return filch_fail_null("reducer");
  if (!reducer->value_size) return filch_fail_because(FILCH_INVALID, "reducer.value_size is 0");
  if (!reducer->identity) return filch_fail_null("reducer.identity");
  if (!reducer->fold) return filch_fail_null("reducer.fold");
  return reducer->combine ? FILCH_OK : filch_fail_null("reducer.combine");
}

/* Into blocks of `length`, or of `min_grain`. It does not make room for values. */
static void cut_blocks(struct blocks *blocks, size_t length) {
  size_t items = filch_length(blocks->begin, blocks->end);
  size_t min = blocks->options->min_grain;
  blocks->length = filch_max(length, min);
  blocks->count = items / blocks->length;
  size_t rest = items % blocks->length;
  if (rest && (rest >= min || !blocks->count)) blocks->count++;
}

static size_t block_length(size_t items, size_t value_size) {
  size_t room = filch_min(STACK_BYTES / value_size, MAX_BLOCKS);
  size_t wanted = filch_max(filch_min(items / LONG_BLOCK, room), FEW_BLOCKS);
  return items ? filch_divide_up(items, wanted) : 1;
}

/* Finds memory for the values. A single block needs none: it is folded into the result. */
static void find_room(struct blocks *blocks, void *result) {
  size_t size = blocks->reducer->value_size;
  blocks->borrowed = NULL;
  blocks->values = blocks->on_stack;
  if (blocks->count > 1 && size <= STACK_BYTES / blocks->count) return;
  if (blocks->count > 1 && size < SIZE_MAX / MAX_BLOCKS) {
    size_t lines = filch_divide_up(blocks->count * size, CACHE_LINE);
    blocks->values = blocks->borrowed = aligned_alloc(CACHE_LINE, lines * CACHE_LINE);
    if (blocks->borrowed) return;
  }
  blocks->count = filch_min(blocks->count, 1);
  blocks->values = result;
}

/* Checks the caller's arguments, and on success sets `*result` to the identity. */
static filch_status open_blocks(struct blocks *blocks, size_t begin, size_t end,
                                const filch_reducer *reducer, void *ctx, void *result,
                                const filch_loop_options *options) {
  filch_status status = check_reducer(reducer);
  if (!status) status = filch_loop_check_options(&options, &blocks->room);
  if (status) return status;
  if (result == reducer->identity) {
    return filch_fail_because(FILCH_INVALID, "reducer.identity is also where the result goes");
  }
  blocks->reducer = reducer;
  blocks->ctx = ctx;
  blocks->options = options;
  blocks->begin = begin;
  blocks->end = end;
  cut_blocks(blocks, block_length(filch_length(begin, end), reducer->value_size));
  find_room(blocks, result);
  copy_value(reducer, result, reducer->identity);
  return FILCH_OK;
}

/* Runs `body` over a range of block numbers. `site` is the user's function that it calls. */
static void split_blocks(const struct blocks *blocks, size_t first, size_t end,
                         filch_range_fn *body, void *context, filch_fold_fn *site) {
  /* The bodies check for a stop themselves, since even a block that is left out needs a value. */
  struct filch_loop loop = {body, context, NULL, 1};
  filch_split(NULL, &loop, first, end, (uintptr_t)site, (float)blocks->length);
}

/* Sets the value at `place` to that of the block's items, or after a stop to the identity. */
static void fold_block(const struct blocks *blocks, size_t block, size_t place) {
  const filch_reducer *reducer = blocks->reducer;
  void *value = block_value(blocks, place);
  copy_value(reducer, value, reducer->identity);
  if (filch_loop_must_stop(blocks->options)) return;
  reducer->fold(block_begin(blocks, block), block_begin(blocks, block + 1), value, blocks->ctx);
}

/* A reduction folds each block, then combines the values in a fixed binary tree. */

static void fold_blocks(size_t first, size_t end, void *blocks) {
  for (; first < end; first++) fold_block(blocks, first, first);
}

/* One level of the tree. Its values are `stride` blocks apart; a pair combines into its left. */
struct level {
  const struct blocks *blocks;
  size_t stride;
};

static void combine_pairs(size_t begin, size_t end, void *context) {
  const struct level *level = context;
  const struct blocks *blocks = level->blocks;
  for (size_t pair = begin; pair < end; pair++) {
    size_t left = 2 * pair * level->stride;
    blocks->reducer->combine(block_value(blocks, left), block_value(blocks, left + level->stride),
                             blocks->ctx);
  }
}

static void reduce(void *context, filch_frame *cursor) {
  (void)cursor;
  struct blocks *blocks = context;
  split_blocks(blocks, 0, blocks->count, fold_blocks, blocks, blocks->reducer->fold);
  for (size_t stride = 1; stride < blocks->count; stride *= 2) {
    struct filch_loop loop = {combine_pairs, &(struct level){blocks, stride}, NULL, 1};
    size_t pairs = filch_divide_up(blocks->count, stride) / 2;
    filch_split(NULL, &loop, 0, pairs, (uintptr_t)blocks->reducer->combine, 1);
  }
}

filch_status filch_reduce(filch_pool *pool, size_t begin, size_t end, const filch_reducer *reducer,
                          void *ctx, void *result, const filch_loop_options *options) {
  if (!result) return filch_fail_null("result");
  struct blocks blocks;
  filch_status status = open_blocks(&blocks, begin, end, reducer, ctx, result, options);
  if (status) return status;
  if (blocks.count > 0) filch_job_enter(pool, reduce, &blocks, FILCH_FIRST_FORK_PRIVATE);
  if (blocks.count > 1) copy_value(reducer, result, blocks.values);
  free(blocks.borrowed);
  return filch_loop_outcome(blocks.options);
}

/* A scan folds each block, turns the values into prefixes, then emits each block. */

/* A long range goes in rounds of short blocks, so that items stay cached from fold to emit. */
#define CACHED_BLOCK 1024
#define BLOCKS_PER_THREAD 128

struct scan {
  struct blocks blocks;
  filch_fold_fn *emit;
  void *total;  /* the value of the blocks that have been given their prefix */
  size_t width; /* blocks in a round; a block's place in its round indexes `values` */
  size_t round; /* the first block of the round to emit */
  /* With `any_grouping`: the blocks below this were emitted in the first pass, without a fold. */
  _Atomic size_t emitted; /* advanced by the piece that begins there */
};

static void emit_run(const struct scan *scan, size_t first, size_t end, void *value) {
  const struct blocks *blocks = &scan->blocks;
  if (filch_loop_must_stop(blocks->options)) return;
  scan->emit(block_begin(blocks, first), block_begin(blocks, end), value, blocks->ctx);
}

/* How many blocks of a round need a fold. No prefix includes the very last. */
static size_t folds_in(const struct scan *scan, size_t round) {
  return filch_min(scan->width, scan->blocks.count - 1 - round);
}

static void fold_first_round(size_t first, size_t end, void *context) {
  struct scan *scan = context;
  /* A piece that follows the emitted blocks knows its prefix already. */
  if (scan->blocks.options->any_grouping && LOAD(&scan->emitted, ACQUIRE) == first) {
    emit_run(scan, first, end, scan->total);
    STORE(&scan->emitted, end, RELEASE); /* to the load above, with the total */
    return;
  }
  for (; first < end; first++) fold_block(&scan->blocks, first, first);
}

/* Folding the next round's block after each emit overlaps reads of memory with writes. */
static void emit_and_fold_ahead(size_t first, size_t end, void *context) {
  const struct scan *scan = context;
  const struct blocks *blocks = &scan->blocks;
  for (size_t place = first; place < end; place++) {
    size_t block = scan->round + place;
    emit_run(scan, block, block + 1, block_value(blocks, place));
    size_t ahead = block + scan->width;
    if (ahead < blocks->count - 1) fold_block(blocks, ahead, place);
  }
}

/* Each value from `first` to `last` becomes that of all the items before its place. */
static void make_prefixes(struct scan *scan, size_t first, size_t last) {
  assert(first <= last);
  const struct blocks *blocks = &scan->blocks;
  const filch_reducer *reducer = blocks->reducer;
  memmove(block_value(blocks, first + 1), block_value(blocks, first),
          (last - first) * reducer->value_size);
  copy_value(reducer, block_value(blocks, first), scan->total);
  for (size_t place = first + 1; place <= last; place++) {
    reducer->combine(scan->total, block_value(blocks, place), blocks->ctx);
    copy_value(reducer, block_value(blocks, place), scan->total);
  }
}

/* The blocks fix the grouping. The width, which depends on the pool, has no bearing on it. */
static void plan_rounds(struct scan *scan) {
  struct blocks *blocks = &scan->blocks;
  scan->width = blocks->count;
  if (blocks->length <= CACHED_BLOCK || blocks->options->any_grouping) return;
  size_t threads = filch_pool_thread_count(filch_current_slot->pool) + (size_t)1;
  scan->width = filch_min(blocks->count - 1, threads * BLOCKS_PER_THREAD);
  cut_blocks(blocks, CACHED_BLOCK);
}

static void run_rounds(void *context, filch_frame *cursor) {
  (void)cursor;
  struct scan *scan = context;
  struct blocks *blocks = &scan->blocks;
  if (blocks->count == 1) {
    emit_run(scan, 0, 1, scan->total);
    return;
  }
  plan_rounds(scan);
  split_blocks(blocks, 0, folds_in(scan, 0), fold_first_round, scan, blocks->reducer->fold);
  size_t first = LOAD(&scan->emitted, RELAXED);
  size_t places = 0;
  for (scan->round = 0; scan->round < blocks->count; scan->round += places) {
    if (filch_loop_must_stop(blocks->options)) return;
    places = filch_min(scan->width, blocks->count - scan->round);
    make_prefixes(scan, first, folds_in(scan, scan->round));
    split_blocks(blocks, first, places, emit_and_fold_ahead, scan, scan->emit);
  }
  copy_value(blocks->reducer, scan->total, block_value(blocks, places - 1));
}

filch_status filch_scan(filch_pool *pool, size_t begin, size_t end, const filch_reducer *reducer,
                        filch_fold_fn *emit, void *ctx, void *total,
                        const filch_loop_options *options) {
  if (!emit || !total) return filch_fail_null(total ? "emit" : "total");
  struct scan scan;
  filch_status status = open_blocks(&scan.blocks, begin, end, reducer, ctx, total, options);
  if (status) return status;
  scan.emit = emit;
  scan.total = total;
  atomic_init(&scan.emitted, 0);
  if (scan.blocks.count > 0) filch_job_enter(pool, run_rounds, &scan, FILCH_FIRST_FORK_PRIVATE);
  free(scan.blocks.borrowed);
  return filch_loop_outcome(scan.blocks.options);
}
