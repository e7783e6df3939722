// filch_for and its relatives cover their ranges exactly once.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/faults.h"
#include "tests/support/parallel.h"
#include "tests/support/random.h"
#include "tests/support/tally.h"

struct walk {
  size_t begin, end;
  size_t shortest;  // that a piece may be
  int64_t delay;    // for each piece
  atomic_uint *tally;
};

static void mark_piece(size_t begin, size_t end, void *context) {
  const struct walk *walk = context;
  CHECK(walk->begin <= begin && begin < end && end <= walk->end);
  CHECK(end - begin >= walk->shortest);
  for (; begin < end; begin++) tally_mark(&walk->tally[begin - walk->begin]);
  if (walk->delay) spin_for(walk->delay);
}

static void check_range(filch_pool *pool, size_t begin, size_t count, size_t grain, int64_t delay) {
  struct walk walk = {begin, begin + count, grain < count ? grain : count, delay,
                      tally_create(count + 1)};
  filch_loop_options options = FILCH_LOOP_OPTIONS_INIT;
  options.min_grain = grain;
  if (grain) {
    CHECK_OK(filch_for_with(pool, walk.begin, walk.end, mark_piece, &walk, &options));
  } else {
    filch_for(pool, walk.begin, walk.end, mark_piece, &walk);
  }
  tally_finish(walk.tally, count);
}

// Runs of like loops, so that each way of splitting meets right and wrong estimates.
static void check_random_ranges(filch_pool *pool) {
  uint64_t random = random_seed(filch_pool_workers(pool));
  for (size_t count = 0; count < 70; count++) check_range(pool, SIZE_MAX - count, count, 0, 0);
  for (unsigned round = 0; round < scaled(150); round++) {
    size_t count = random_below(&random, 2U << random_below(&random, 14));
    size_t starts[] = {0, random_next(&random) / 2, SIZE_MAX - count};
    size_t grain = round % 3 ? 0 : random_below(&random, 2U << random_below(&random, 12));
    int64_t delay = count < 100 && round % 4 == 0 ? 5 * MICROSECOND : 0;
    for (size_t i = 0; i < LENGTH(starts); i++) check_range(pool, starts[i], count, grain, delay);
  }
}

Test(loop, runs_each_index_once) { for_pools_of_many_sizes(check_random_ranges); }

Test(loop, runs_each_index_once_on_the_common_pool) { check_random_ranges(NULL); }

static void must_not_run(size_t begin, size_t end, void *context) {
  (void)begin, (void)end, (void)context;
  CHECK(false);
}

Test(loop, takes_a_reversed_range_as_empty) {
  filch_for(NULL, 5, 5, must_not_run, NULL);
  filch_for(NULL, SIZE_MAX, 0, must_not_run, NULL);
  CHECK_OK(filch_for_with(NULL, 6, 5, must_not_run, NULL, NULL));
}

struct extent {
  atomic_size_t length, edges;
};

// Inner edges cancel out, if the pieces fit together.
static void measure_piece(size_t begin, size_t end, void *context) {
  struct extent *extent = context;
  CHECK(begin < end);
  atomic_fetch_add(&extent->length, end - begin);
  atomic_fetch_xor(&extent->edges, begin ^ end);
}

static void check_widest_range(filch_pool *pool) {
  static const size_t grains[] = {0, 0, 0, SIZE_MAX / 3, SIZE_MAX / 2, SIZE_MAX / 2 + 1, SIZE_MAX};
  for (size_t i = 0; i < LENGTH(grains); i++) {
    struct extent extent = {0};
    filch_loop_options options = FILCH_LOOP_OPTIONS_INIT;
    options.min_grain = grains[i];
    CHECK_OK(filch_for_with(pool, 0, SIZE_MAX, measure_piece, &extent, &options));
    CHECK(extent.length == SIZE_MAX && extent.edges == SIZE_MAX);
  }
}

Test(loop, covers_the_widest_range) { for_pools_of_many_sizes(check_widest_range); }

struct search {
  filch_stop stop;
  atomic_uint late_pieces;
};

static void stop_at_once(size_t begin, size_t end, void *context) {
  (void)end;
  struct search *search = context;
  if (filch_stop_is_requested(&search->stop)) atomic_fetch_add(&search->late_pieces, 1);
  if (begin == 0) filch_stop_request(&search->stop);
  AWAIT(filch_stop_is_requested(&search->stop));
}

static void check_stop(filch_pool *pool) {
  struct search search = {FILCH_STOP_INIT, 0};
  filch_loop_options options = FILCH_LOOP_OPTIONS_INIT;
  options.stop = &search.stop;
  CHECK(filch_for_with(pool, 0, SIZE_MAX, stop_at_once, &search, &options) == FILCH_CANCELLED);
  CHECK(search.late_pieces <= filch_pool_workers(pool));  // each may just have looked
  CHECK(filch_for_with(pool, 0, 100, must_not_run, NULL, &options) == FILCH_CANCELLED);
}

Test(loop, starts_no_piece_after_a_stop) { for_pools_of_many_sizes(check_stop); }

Test(loop, runs_whenever_memory_runs_out) {
  for (long granted = 0; granted < 8; granted++) {
    filch_pool *pool = pool_of(2);
    struct walk walk = {0, 5000, 1, MICROSECOND, tally_create(5000)};
    fault_after(MEMORY, granted);
    filch_for(pool, 0, 5000, mark_piece, &walk);
    CHECK(fault_clear(MEMORY) > 0 || granted > 0);
    tally_finish(walk.tally, 5000);
    CHECK_OK(filch_pool_destroy(pool));
  }
}

Test(loop, allocates_nothing_for_its_iterations) {
  filch_pool *pool = pool_of(1);
  long before = requests_for(MEMORY);
  for (int call = 0; call < 1000; call++) {
    filch_for(pool, 0, 1000000, measure_piece, &(struct extent){0});
  }
  CHECK(requests_for(MEMORY) - before <= 8);  // each thread's first frames and deque
  CHECK_OK(filch_pool_destroy(pool));
}

struct grid {
  filch_area area;
  size_t tile_rows, tile_columns;
  atomic_uint *tally;
};

static void check_side(size_t begin, size_t end, size_t first, size_t limit, size_t side) {
  CHECK(first <= begin && begin < end && end <= limit);
  if (side) CHECK((begin - first) % side == 0 && end - begin <= side);
  if (side) CHECK(end - begin == side || end == limit);
}

static void mark_tile(const filch_area *tile, void *context) {
  const struct grid *grid = context;
  filch_area area = grid->area;
  check_side(tile->row_begin, tile->row_end, area.row_begin, area.row_end, grid->tile_rows);
  check_side(tile->column_begin, tile->column_end, area.column_begin, area.column_end,
             grid->tile_columns);
  for (size_t row = tile->row_begin; row < tile->row_end; row++) {
    atomic_uint *cells =
        &grid->tally[(row - area.row_begin) * (area.column_end - area.column_begin)];
    for (size_t column = tile->column_begin; column < tile->column_end; column++) {
      tally_mark(&cells[column - area.column_begin]);
    }
  }
}

static void check_random_grids(filch_pool *pool) {
  static const size_t sides[] = {0, 0, 1, 3, 16, 1000, SIZE_MAX};
  uint64_t random = random_seed(filch_pool_workers(pool));
  for (unsigned round = 0; round < scaled(100); round++) {
    size_t rows = random_below(&random, 2U << random_below(&random, 8));
    size_t columns = random_below(&random, 2U << random_below(&random, 8));
    size_t top = round % 2 ? SIZE_MAX - rows : 7;
    size_t left = round % 3 ? SIZE_MAX - columns : 0;
    struct grid grid = {{top, top + rows, left, left + columns},
                        sides[random_below(&random, LENGTH(sides))],
                        sides[random_below(&random, LENGTH(sides))],
                        tally_create(rows * columns + 1)};
    CHECK_OK(filch_for_tiles(pool, grid.area, grid.tile_rows, grid.tile_columns, mark_tile, &grid,
                             NULL));
    tally_finish(grid.tally, rows * columns);
  }
}

Test(tiles, cover_each_cell_once) { for_pools_of_many_sizes(check_random_grids); }

static void stop_in_tile(const filch_area *tile, void *context) {
  stop_at_once(tile->row_begin + tile->column_begin, 0, context);
}

Test(tiles, end_at_a_stop) {
  struct search search = {FILCH_STOP_INIT, 0};
  filch_loop_options options = FILCH_LOOP_OPTIONS_INIT;
  options.stop = &search.stop;
  options.min_grain = 100;
  filch_area area = {0, 1 << 30, 0, 1 << 30};
  CHECK(filch_for_tiles(NULL, area, 1, 1, stop_in_tile, &search, &options) == FILCH_CANCELLED);
  CHECK(search.late_pieces <= filch_pool_workers(NULL));
}

enum loop_kind { FOR, TILES, REDUCE, SCAN, LOOP_KINDS };

// A loop whose first piece ends only once the test has cancelled it.
struct doomed {
  enum loop_kind kind;
  filch_loop_options options;
  struct latch started, cancelled, ended;
  atomic_size_t pieces;
  filch_status status;
};

static void doomed_piece(size_t begin, size_t end, void *context) {
  (void)begin, (void)end;
  struct doomed *loop = context;
  if (atomic_fetch_add(&loop->pieces, 1) == 0) latch_arrive(&loop->started);
  latch_wait(&loop->cancelled);
}

static void doomed_tile(const filch_area *tile, void *loop) {
  doomed_piece(tile->row_begin, 0, loop);
}

static void doomed_fold(size_t begin, size_t end, void *value, void *loop) {
  (void)value;
  doomed_piece(begin, end, loop);
}

static void keep_left(void *left, const void *right, void *unused) {
  (void)left, (void)right, (void)unused;
}

static int run_doomed(void *context) {
  struct doomed *loop = context;
  const filch_loop_options *options = &loop->options;
  long zero = 0, value;
  filch_reducer reducer = {sizeof zero, &zero, doomed_fold, keep_left};
  filch_area area = {0, 100, 0, 100};
  loop->status = loop->kind == FOR ? filch_for_with(NULL, 0, 10000, doomed_piece, loop, options)
                 : loop->kind == TILES
                     ? filch_for_tiles(NULL, area, 1, 1, doomed_tile, loop, options)
                 : loop->kind == REDUCE
                     ? filch_reduce(NULL, 0, 10000, &reducer, loop, &value, options)
                     : filch_scan(NULL, 0, 10000, &reducer, doomed_fold, loop, &value, options);
  latch_arrive(&loop->ended);
  return 0;
}

static int call_doomed(void *loop, void **result) {
  (void)result;
  return run_doomed(loop);
}

enum cause { CANCEL_TASK, CANCEL_GROUP, REQUEST_STOP };

static void check_loops_after(enum cause cause, bool stop_on_cancel, filch_status expected) {
  filch_executor_config config = filch_preset_fixed(3);
  filch_executor *executor = NULL;
  CHECK_OK(filch_executor_create(&config, &executor));
  filch_pool *pool = pool_of(3);
  for (enum loop_kind kind = FOR; kind < LOOP_KINDS; kind++) {
    filch_stop stop = FILCH_STOP_INIT;
    struct doomed loop = {kind, FILCH_LOOP_OPTIONS_INIT, {1}, {1}, {1}, 0, FILCH_INVALID};
    loop.options.stop_on_cancel = stop_on_cancel;
    if (kind % 2 || cause == REQUEST_STOP) loop.options.stop = &stop;
    filch_group *group = group_on(pool);
    filch_future *task = NULL;
    CHECK_OK(cause == CANCEL_TASK ? filch_submit(executor, call_doomed, &loop, &task)
                                  : filch_group_spawn(group, run_doomed, &loop));
    latch_wait(&loop.started);
    if (cause == CANCEL_TASK) filch_future_cancel(task, true, NULL);
    if (cause == CANCEL_GROUP) filch_group_cancel(group);
    if (cause == REQUEST_STOP) filch_stop_request(&stop);
    latch_arrive(&loop.cancelled);
    latch_wait(&loop.ended);
    CHECK(loop.status == expected);
    CHECK((loop.pieces <= 3) == (expected == FILCH_CANCELLED));  // one for each thread
    CHECK(filch_stop_is_requested(&stop) == (cause == REQUEST_STOP));
    filch_future_release(task);
    CHECK_OK(filch_group_destroy(group));
  }
  CHECK_OK(filch_pool_destroy(pool));
  CHECK_OK(filch_executor_destroy(executor));
}

Test(stop_on_cancel, ends_a_cancelled_tasks_loop) {
  check_loops_after(CANCEL_TASK, true, FILCH_CANCELLED);
}

Test(stop_on_cancel, ends_a_stopped_groups_loop) {
  check_loops_after(CANCEL_GROUP, true, FILCH_CANCELLED);
}

Test(stop_on_cancel, still_watches_the_stop) {
  check_loops_after(REQUEST_STOP, true, FILCH_CANCELLED);
}

Test(stop_on_cancel, is_off_by_default) {
  check_loops_after(CANCEL_TASK, false, FILCH_OK);
  check_loops_after(CANCEL_GROUP, false, FILCH_OK);
}

Test(stop_on_cancel, does_nothing_outside_a_task) {
  filch_loop_options options = FILCH_LOOP_OPTIONS_INIT;
  options.stop_on_cancel = true;
  struct latch iterations = {1};
  CHECK_OK(filch_for_with(NULL, 0, 1, meet_in_each_iteration, &iterations, &options));
  CHECK(latch_is_open(&iterations));
}

Test(loop, names_a_bad_argument) {
  filch_for(NULL, 0, 1, NULL, NULL);
  CHECK_ERROR_NAMES("body is NULL");
  filch_loop_options unset = {0};
  CHECK_INVALID(filch_for_with(NULL, 0, 1, must_not_run, NULL, &unset), "FILCH_LOOP_OPTIONS_INIT");
  CHECK_INVALID(filch_for_with(NULL, 0, 1, NULL, NULL, NULL), "body is NULL");
  filch_area vast = {0, SIZE_MAX, 0, SIZE_MAX};
  CHECK_INVALID(filch_for_tiles(NULL, vast, 2, 2, mark_tile, NULL, NULL), "tiles of 2 by 2");
  CHECK_INVALID(filch_for_tiles(NULL, vast, 0, 0, NULL, NULL, NULL), "body is NULL");
  CHECK_OK(filch_for_tiles(NULL, (filch_area){0, 9, 9, 0}, 0, 0, mark_tile, NULL, NULL));
}
