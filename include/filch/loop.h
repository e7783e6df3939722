/*
 * Parallel loops, reductions and scans over the indices from `begin` up to, but not including,
 * `end`. A range whose `end` is not above its `begin` is empty.
 *
 * Any thread may call them, inside or outside a task. The caller takes part, and returns when all
 * is done. While it waits it runs only pieces of its own loop and their descendants. Short of
 * memory or threads, the work runs serially. Every piece gets the caller's cancel flag, group and
 * floating-point mode.
 */
#ifndef FILCH_LOOP_H
#define FILCH_LOOP_H

#include <filch/frame.h>

/** Does the iterations from `begin` up to `end`, of which there is at least one. */
typedef void filch_range_fn(size_t begin, size_t end, void *ctx);

/**
 * Calls `body` on pieces that cover the range once, in any order and on any thread of `pool`. With
 * a NULL `body` it does nothing, and `filch_last_error()` says so.
 */
FILCH_API void filch_for(filch_pool *pool, size_t begin, size_t end, filch_range_fn *body,
                         void *ctx);

/** A request to end loops early. Start from `FILCH_STOP_INIT`. */
typedef struct filch_stop {
  FILCH_ATOMIC_(bool) requested_;
} filch_stop;

#define FILCH_STOP_INIT \
  { false }

/** The loops that watch `stop` start no more pieces. Any thread, or a body. NULL is a no-op. */
FILCH_API void filch_stop_request(filch_stop *stop);

/** For a body that wants to leave in the middle of its piece. Any thread. False for NULL. */
FILCH_API bool filch_stop_is_requested(const filch_stop *stop);

/** Start from `FILCH_LOOP_OPTIONS_INIT`. Wherever options are asked for, NULL means these. */
typedef struct filch_loop_options {
  size_t size;            /**< of this struct, so that it can grow */
  size_t min_grain;       /**< no piece is shorter, unless the whole range is. Default: 1 */
  const filch_stop *stop; /**< watched before each piece. Default: none */
  bool any_grouping;      /**< lets a scan save folds by grouping values differently each run */
  /**
   * Also stop once the calling task's flag is raised, as by a cancel or a timeout, or its group has
   * stopped. `stop` itself is not requested then. Outside a task it does nothing. Default: false
   */
  FILCH_PAST_PADDING_ bool stop_on_cancel;
} filch_loop_options;

#define FILCH_LOOP_OPTIONS_INIT \
  { sizeof(filch_loop_options), 0, NULL, false, false }

/**
 * `filch_for` with options.
 * @return `FILCH_CANCELLED` if a stop has been requested, or `stop_on_cancel` applies, so that
 * pieces may have been left out; or `FILCH_INVALID`, having run nothing. The functions below return
 * the same.
 */
FILCH_API filch_status filch_for_with(filch_pool *pool, size_t begin, size_t end,
                                      filch_range_fn *body, void *ctx,
                                      const filch_loop_options *options);

/** A range of rows by a range of columns. */
typedef struct filch_area {
  size_t row_begin, row_end;
  size_t column_begin, column_end;
} filch_area;

typedef void filch_tile_fn(const filch_area *tile, void *ctx);

/**
 * Calls `body` once for each tile of `area`. Tiles are `tile_rows` by `tile_columns`, except along
 * the last row and column, and the library picks a side that is given as 0. `min_grain` counts
 * tiles. It is invalid to have more than `SIZE_MAX` of them.
 */
FILCH_API filch_status filch_for_tiles(filch_pool *pool, filch_area area, size_t tile_rows,
                                       size_t tile_columns, filch_tile_fn *body, void *ctx,
                                       const filch_loop_options *options);

/** Adds the items from `begin` up to `end`, in that order, to the right of `*value`. */
typedef void filch_fold_fn(size_t begin, size_t end, void *value, void *ctx);

/** A type of value, and an associative operation on it. Values are copied as bytes. */
typedef struct filch_reducer {
  size_t value_size;
  const void *identity; /**< the value of an empty range */
  filch_fold_fn *fold;
  void (*combine)(void *left, const void *right, void *ctx); /**< adds `right` to `*left` */
} filch_reducer;

/**
 * Writes the value of the whole range to `result`. Items keep their order. How they are grouped
 * depends only on the range's length, `value_size` and `min_grain`, so a floating-point sum has the
 * same bits on every run and pool. After a stop, `result` covers the pieces that ran.
 */
FILCH_API filch_status filch_reduce(filch_pool *pool, size_t begin, size_t end,
                                    const filch_reducer *reducer, void *ctx, void *result,
                                    const filch_loop_options *options);

/**
 * A prefix scan. Calls `emit` on pieces that cover the range once, each time with the value of all
 * the items before the piece. `emit` folds as `reducer->fold` does, and writes out the running
 * value as it goes. An item may be folded before it is emitted, never after, so the output may
 * overwrite the input. `total` gets the value after the last item, and is unspecified after a stop.
 * Without `any_grouping`, items are grouped as repeatably as by `filch_reduce`.
 */
FILCH_API filch_status filch_scan(filch_pool *pool, size_t begin, size_t end,
                                  const filch_reducer *reducer, filch_fold_fn *emit, void *ctx,
                                  void *total, const filch_loop_options *options);

#endif
