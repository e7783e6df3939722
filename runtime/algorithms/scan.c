/* Prefix scan: fold each block, turn the blocks' values into prefixes, then emit each block. */
#include "runtime/algorithms/blocks.h"
#include "runtime/base/status.h"
#include "runtime/context/user_call.h"
#include "runtime/pool/pool.h"

/* A long range goes in rounds of short blocks, so that what is folded stays cached until emitted.
 */
#define CACHED_BLOCK 1024
#define BLOCKS_PER_THREAD 128

struct scan {
  struct filch_blocks blocks;
  filch_fold_fn *emit;
  void *total;  /* the value of the blocks that have been given their prefix */
  size_t width; /* blocks in a round. Each has the value at its place in the round */
  size_t round; /* the first block of the round to emit */
  /* With `any_grouping`: the blocks below this were emitted in the first pass, without a fold. */
  _Atomic size_t emitted;
};

static void emit_run(const struct scan *scan, size_t first, size_t end, void *value) {
  const struct filch_blocks *blocks = &scan->blocks;
  if (filch_loop_must_stop(blocks->options)) return;
  CALL_USER(scan->emit, filch_block_begin(blocks, first), filch_block_begin(blocks, end), value,
            blocks->ctx);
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
  for (; first < end; first++) filch_blocks_fold(&scan->blocks, first, first);
}

/* Folding for the next round between emits keeps the memory reading while it writes. */
static void emit_and_fold_ahead(size_t first, size_t end, void *context) {
  const struct scan *scan = context;
  const struct filch_blocks *blocks = &scan->blocks;
  for (size_t place = first; place < end; place++) {
    size_t block = scan->round + place;
    emit_run(scan, block, block + 1, filch_block_value(blocks, place));
    size_t ahead = block + scan->width;
    if (ahead < blocks->count - 1) filch_blocks_fold(blocks, ahead, place);
  }
}

/* Each value from `first` to `last` becomes that of all the items before its place. */
static void make_prefixes(struct scan *scan, size_t first, size_t last) {
  const struct filch_blocks *blocks = &scan->blocks;
  const filch_reducer *reducer = blocks->reducer;
  memmove(filch_block_value(blocks, first + 1), filch_block_value(blocks, first),
          (last - first) * reducer->value_size);
  filch_value_copy(reducer, filch_block_value(blocks, first), scan->total);
  for (size_t place = first + 1; place <= last; place++) {
    CALL_USER(reducer->combine, scan->total, filch_block_value(blocks, place), blocks->ctx);
    filch_value_copy(reducer, filch_block_value(blocks, place), scan->total);
  }
}

/* The blocks fix the grouping. The width, which depends on the pool, has no bearing on it. */
static void plan_rounds(struct scan *scan) {
  struct filch_blocks *blocks = &scan->blocks;
  scan->width = blocks->count;
  if (blocks->length <= CACHED_BLOCK || blocks->options->any_grouping) return;
  size_t threads = filch_pool_thread_count(filch_current_slot->pool) + (size_t)1;
  scan->width = filch_min(blocks->count - 1, threads * BLOCKS_PER_THREAD);
  filch_blocks_cut(blocks, CACHED_BLOCK);
}

static void run_rounds(void *context, filch_frame *cursor) {
  (void)cursor;
  struct scan *scan = context;
  struct filch_blocks *blocks = &scan->blocks;
  if (blocks->count == 1) {
    emit_run(scan, 0, 1, scan->total);
    return;
  }
  plan_rounds(scan);
  filch_blocks_split(blocks, 0, folds_in(scan, 0), fold_first_round, scan, blocks->reducer->fold);
  size_t first = LOAD(&scan->emitted, RELAXED);
  size_t places = 0;
  for (scan->round = 0; scan->round < blocks->count; scan->round += places) {
    if (filch_loop_must_stop(blocks->options)) return;
    places = filch_min(scan->width, blocks->count - scan->round);
    make_prefixes(scan, first, folds_in(scan, scan->round));
    filch_blocks_split(blocks, first, places, emit_and_fold_ahead, scan, scan->emit);
  }
  filch_value_copy(blocks->reducer, scan->total, filch_block_value(blocks, places - 1));
}

filch_status filch_scan(filch_pool *pool, size_t begin, size_t end, const filch_reducer *reducer,
                        filch_fold_fn *emit, void *ctx, void *total,
                        const filch_loop_options *options) {
  if (!emit || !total) return filch_fail_null(total ? "emit" : "total");
  struct scan scan;
  filch_status status =
      filch_blocks_open(&scan.blocks, pool, begin, end, reducer, ctx, total, options);
  if (status) return status;
  scan.emit = emit;
  scan.total = total;
  atomic_init(&scan.emitted, 0);
  if (scan.blocks.count > 0) filch_split_enter(pool, run_rounds, &scan);
  return filch_blocks_close(&scan.blocks);
}
