/* The options that all loops share, and the loops over one and two dimensions that take them. */
#include <filch/future.h>

#include "runtime/algorithms/split.h"
#include "runtime/base/sized_struct.h"
#include "runtime/pool/pool.h"
#include "runtime/scheduler/job.h"

/* A picked tile has sides of at most this, and shrinks until there are enough tiles to share. */
#define MAX_TILE_SIDE 64
#define ENOUGH_TILES 256
/* A few for each thread are enough if one is known to take less than this many nanoseconds. */
#define BRIEF_TILE 250
#define TILES_PER_THREAD 4

void filch_stop_request(filch_stop *stop) {
  if (stop) STORE(&stop->requested_, true, RELEASE); /* to filch_stop_is_set */
}

bool filch_stop_is_requested(const filch_stop *stop) { return filch_stop_is_set(stop); }

static const struct filch_sized_struct sized_options =
    FILCH_SIZED_STRUCT("options", filch_loop_options, FILCH_LOOP_OPTIONS_INIT, any_grouping);

filch_status filch_loop_check_options(const filch_loop_options **options,
                                      struct filch_loop_room *room) {
  *options = filch_sized_view(&sized_options, *options, &room->options);
  if (!*options) return FILCH_INVALID;
  if (LIKELY(!(*options)->stop_on_cancel)) return FILCH_OK;
  *room = (struct filch_loop_room){**options, FILCH_STOP_INIT, (*options)->stop};
  room->options.stop = &room->own_stop;
  *options = &room->options;
  return FILCH_OK;
}

/* A piece has its caller's flag and group, on whichever thread it runs. */
bool filch_loop_poll_cancel(const filch_loop_options *options) {
  struct filch_loop_room *room = (struct filch_loop_room *)options;
  bool stops = filch_stop_is_set(room->callers_stop) || filch_is_interrupted() ||
               filch_group_is_stopped(NULL);
  if (stops) filch_stop_request(&room->own_stop);
  return stops;
}

filch_status filch_loop_outcome(const filch_loop_options *options) {
  return filch_loop_must_stop(options) ? filch_fail(FILCH_CANCELLED) : FILCH_OK;
}

/* Polling around the body keeps that test out of the splitter, and so out of all other loops. */
struct polled_body {
  filch_range_fn *body;
  void *ctx;
  const filch_loop_options *options;
};

static void poll_and_run(size_t begin, size_t end, void *context) {
  const struct polled_body *polled = context;
  if (!filch_loop_poll_cancel(polled->options)) polled->body(begin, end, polled->ctx);
}

filch_status filch_for_with(filch_pool *pool, size_t begin, size_t end, filch_range_fn *body,
                            void *ctx, const filch_loop_options *options) {
  struct filch_loop_room room;
  filch_status status = body ? filch_loop_check_options(&options, &room) : filch_fail_null("body");
  if (status) return status;
  struct filch_loop loop = {body, ctx, options->stop, filch_max(options->min_grain, 1)};
  struct polled_body polled;
  if (UNLIKELY(options->stop_on_cancel)) {
    polled = (struct polled_body){body, ctx, options};
    loop.body = poll_and_run;
    loop.ctx = &polled;
  }
  filch_split(pool, &loop, begin, end, (uintptr_t)body, 1);
  return filch_loop_outcome(options);
}

struct axis {
  size_t begin, length;
  size_t side;    /* of a tile */
  bool is_picked; /* the library chooses `side` */
};

/* Tiles are numbered row by row. */
struct tiling {
  struct axis rows, columns;
  filch_tile_fn *body;
  void *ctx;
  const filch_loop_options *options;
  size_t count;
};

static struct axis axis_of(size_t begin, size_t end, size_t side) {
  size_t length = filch_length(begin, end);
  return (struct axis){begin, length, filch_min(side ? side : MAX_TILE_SIDE, length), !side};
}

static size_t tiles_along(const struct axis *axis) {
  return filch_divide_up(axis->length, axis->side);
}

/* False if they are too many to count. */
static bool count_tiles(struct tiling *tiling) {
  size_t down = tiles_along(&tiling->rows);
  return !__builtin_mul_overflow(down, tiles_along(&tiling->columns), &tiling->count);
}

/* Halves the longer of the picked sides. False if neither can shrink. */
static bool shrink_tiles(struct tiling *tiling) {
  size_t height = tiling->rows.is_picked ? tiling->rows.side : 1;
  size_t width = tiling->columns.is_picked ? tiling->columns.side : 1;
  if (height == 1 && width == 1) return false;
  struct axis *axis = height >= width ? &tiling->rows : &tiling->columns;
  axis->side = filch_divide_up(axis->side, 2);
  return true;
}

static void span_of(const struct axis *axis, size_t tile, size_t *begin, size_t *end) {
  size_t offset = tile * axis->side;
  *begin = axis->begin + offset;
  *end = *begin + filch_min(axis->side, axis->length - offset);
}

static void run_tiles(size_t begin, size_t end, void *context) {
  const struct tiling *tiling = context;
  size_t across = tiles_along(&tiling->columns);
  size_t row = begin / across, column = begin % across;
  for (; begin < end && !filch_loop_must_stop(tiling->options); begin++) {
    filch_area tile;
    span_of(&tiling->rows, row, &tile.row_begin, &tile.row_end);
    span_of(&tiling->columns, column, &tile.column_begin, &tile.column_end);
    tiling->body(&tile, tiling->ctx);
    if (++column == across) column = 0, row++;
  }
}

static float cells_per_tile(const struct tiling *tiling) {
  return (float)tiling->rows.side * (float)tiling->columns.side;
}

/* Every thread must be able to get some tiles even of a brief body, which may have turned slow. */
static bool wants_more_tiles(const struct tiling *tiling, struct filch_slot *slot) {
  if (tiling->count >= ENOUGH_TILES) return false;
  const struct filch_cost *cost = filch_costs_find(&slot->costs, (uintptr_t)tiling->body);
  size_t threads = filch_pool_thread_count(slot->pool) + (size_t)1;
  size_t pieces = tiling->count / filch_max(tiling->options->min_grain, 1);
  return !cost || cost->nanoseconds * cells_per_tile(tiling) > BRIEF_TILE ||
         pieces < TILES_PER_THREAD * threads;
}

static void cover_tiles(void *context, filch_frame *cursor) {
  (void)cursor;
  struct tiling *tiling = context;
  while (wants_more_tiles(tiling, filch_current_slot) && shrink_tiles(tiling)) count_tiles(tiling);
  const filch_loop_options *options = tiling->options;
  struct filch_loop loop = {run_tiles, tiling, options->stop, filch_max(options->min_grain, 1)};
  filch_split(NULL, &loop, 0, tiling->count, (uintptr_t)tiling->body, cells_per_tile(tiling));
}

filch_status filch_for_tiles(filch_pool *pool, filch_area area, size_t tile_rows,
                             size_t tile_columns, filch_tile_fn *body, void *ctx,
                             const filch_loop_options *options) {
  struct filch_loop_room room;
  filch_status status = body ? filch_loop_check_options(&options, &room) : filch_fail_null("body");
  if (status) return status;
  struct axis rows = axis_of(area.row_begin, area.row_end, tile_rows);
  struct axis columns = axis_of(area.column_begin, area.column_end, tile_columns);
  struct tiling tiling = {rows, columns, body, ctx, options, 0};
  if (!rows.length || !columns.length) return filch_loop_outcome(options);

  if (!count_tiles(&tiling)) {
    return filch_fail_because(FILCH_INVALID, "area has more than SIZE_MAX tiles of %zu by %zu",
                              rows.side, columns.side);
  }
  filch_job_enter(pool, cover_tiles, &tiling, FILCH_FIRST_FORK_PRIVATE);
  return filch_loop_outcome(options);
}
