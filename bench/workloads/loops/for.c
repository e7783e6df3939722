/* Loops whose bodies are cheap, uneven or loops themselves. Each adds to an array of floats. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "bench/workloads/executor/kernels.h"
#include "bench/workloads/loops/runners.h"

enum {
  CHEAP_UPDATES = 1 << 26, /* in one run, however many calls that takes */
  TIMED_CELLS = 1 << 14,
  NESTED_ROWS = 1024,
  NESTED_CALLS = 64,
  MANDELBROT_STEPS = 256,
};

typedef struct {
  bench_loop loop;
  size_t calls;
  float *cells;
  size_t cell_count;
  float factor; /* 1, so that a missed update shows, but the compiler cannot know */
  size_t width;
  int64_t timed_ms; /* if not 0, calls are timed one by one and go on for so long */
} grid;

static loop_runner *timed_runner;
static grid *timed_grid;

static int64_t time_call(void) {
  timed_grid->calls++;
  int64_t start = nanoseconds(CLOCK_MONOTONIC);
  timed_runner(&timed_grid->loop);
  return nanoseconds(CLOCK_MONOTONIC) - start;
}

int64_t repeat_loop(loop_runner *run, void *data) {
  grid *self = data;
  if (self->timed_ms) {
    timed_runner = run;
    timed_grid = self;
    self->calls = 0;
    return report_latencies_for(time_call, self->timed_ms);
  }
  for (size_t call = 0; call < self->calls; call++) run(&self->loop);
  return 0;
}

bool is_plain_loop(const char *workload) {
  return strncmp(workload, "for-", strlen("for-")) == 0 && strcmp(workload, "for-nested") != 0;
}

static grid *create_grid(bench_loop loop, size_t calls, size_t width) {
  grid *self = bench_allocate(1, sizeof *self);
  size_t count = loop.count * width;
  *self = (grid){loop, calls, aligned_alloc(64, (count + 15) / 16 * 64), count, 1, width, 0};
  if (!self->cells) err(1, "allocating %zu floats", count);
  self->loop.ctx = self;
  return self;
}

static void reset(int64_t size, void *data) {
  grid *self = data;
  memset(self->cells, 0, self->cell_count * sizeof *self->cells);
}

static int64_t digest(int64_t size, const void *data) {
  const grid *self = data;
  uint64_t sum = 0;
  for (size_t i = 0; i < self->cell_count; i++) sum = checksum_add(sum, (uint64_t)self->cells[i]);
  return (int64_t)sum;
}

static int64_t digest_of_equal_cells(size_t count, size_t value) {
  uint64_t sum = 0;
  while (count--) sum = checksum_add(sum, value);
  return (int64_t)sum;
}

static int64_t serial(int64_t size, void *data) { return repeat_loop(serial_loop, data); }
static int64_t parallel(int64_t size, void *data) { return repeat_loop(filch_loop, data); }

/* Cheap bodies. */

KERNEL static void update(size_t begin, size_t end, void *data) {
  const grid *self = data;
  float *cells = self->cells;
  float factor = self->factor;
  for (size_t i = begin; i < end; i++) cells[i] = cells[i] * factor + 1;
}

static size_t cheap_calls(int64_t count) {
  return CHEAP_UPDATES / (size_t)(count < 64 ? 64 : count);
}

static void *create_cheap(int64_t count) {
  return create_grid((bench_loop){.count = (size_t)count, .body = update}, cheap_calls(count), 1);
}

static int64_t expected_cheap(int64_t count) {
  return digest_of_equal_cells((size_t)count, cheap_calls(count));
}

#define GRID_WORKLOAD(id, label, text, size, most, kind, serial_job, filch_job) \
  BENCH_WORKLOAD(id) = {                                                        \
      .suite = "loops",                                                         \
      .name = (label),                                                          \
      .summary = (text),                                                        \
      .default_size = (size),                                                   \
      .max_size = (most),                                                       \
      .metrics = {"time_ms"},                                                   \
      .expected = expected_##kind,                                              \
      .create = create_##kind,                                                  \
      .reset = reset,                                                           \
      .digest = digest,                                                         \
      .serial = (serial_job),                                                   \
      .filch = (filch_job),                                                     \
  }

#define CHEAP_WORKLOAD(id, label, size)                                                    \
  GRID_WORKLOAD(id, label, "multiply and add over SIZE floats, until 2^26 are done", size, \
                CHEAP_UPDATES, cheap, serial, parallel)

CHEAP_WORKLOAD(small, "for-1k", 1 << 10);
CHEAP_WORKLOAD(medium, "for-16k", 1 << 14);
CHEAP_WORKLOAD(large, "for-1m", 1 << 20);

static void *create_timed(int64_t ms) {
  grid *self = create_grid((bench_loop){.count = TIMED_CELLS, .body = update}, 0, 1);
  self->timed_ms = ms;
  return self;
}

static int64_t all_timed_cells(int64_t ms) { return TIMED_CELLS; }

static int64_t cells_with_every_update(int64_t ms, const void *data) {
  const grid *self = data;
  int64_t right = 0;
  for (size_t i = 0; i < self->cell_count; i++) right += (size_t)self->cells[i] == self->calls;
  return right;
}

BENCH_WORKLOAD(beside_neighbours) = {
    .suite = "neighbours",
    .name = "for-busy",
    .summary = "the loop of for-16k for SIZE ms, beside a computing thread on every CPU",
    .default_size = 100,
    .max_size = 1000, /* a float counts exactly only up to 2^24 */
    .has_neighbours = true,
    .metrics = {"mean_us", "p99_us"},
    .expected = all_timed_cells,
    .create = create_timed,
    .reset = reset,
    .digest = cells_with_every_update,
    .serial = serial,
    .filch = parallel,
};

/* Loops in a loop. */

typedef struct {
  const grid *whole;
  loop_runner *run;
} nest;

static void update_rows(size_t begin, size_t end, void *data) {
  const nest *self = data;
  grid row = *self->whole;
  bench_loop inner = {.count = row.width, .body = update, .ctx = &row};
  for (size_t index = begin; index < end; index++) {
    row.cells = self->whole->cells + index * row.width;
    self->run(&inner);
  }
}

int64_t nest_loops(loop_runner *run, void *data) {
  nest self = {data, run};
  bench_loop outer = {.count = NESTED_ROWS, .body = update_rows, .ctx = &self};
  for (int call = 0; call < NESTED_CALLS; call++) run(&outer);
  return 0;
}

static void *create_nested(int64_t width) {
  return create_grid((bench_loop){.count = NESTED_ROWS}, NESTED_CALLS, (size_t)width);
}

static int64_t expected_nested(int64_t width) {
  return digest_of_equal_cells(NESTED_ROWS * (size_t)width, NESTED_CALLS);
}

static int64_t serial_nest(int64_t size, void *data) { return nest_loops(serial_loop, data); }
static int64_t parallel_nest(int64_t size, void *data) { return nest_loops(filch_loop, data); }

GRID_WORKLOAD(nested, "for-nested", "a loop over 1,024 rows of a loop over SIZE floats, 64 times",
              256, 1 << 16, nested, serial_nest, parallel_nest);

/* Uneven bodies. */

static uint32_t triangle_row(size_t row) {
  uint32_t state = 1;
  for (size_t column = 0; column < row; column++) state = (state ^ state >> 7) * 0x9e3779b1 + 1;
  return state >> 8;
}

KERNEL static void fill_triangle(size_t begin, size_t end, void *data) {
  const grid *self = data;
  for (size_t row = begin; row < end; row++) self->cells[row] += (float)triangle_row(row);
}

static void *create_triangle(int64_t rows) {
  return create_grid((bench_loop){(size_t)rows, fill_triangle, NULL, true}, 1, 1);
}

static int64_t expected_triangle(int64_t rows) {
  uint64_t sum = 0;
  for (size_t row = 0; row < (size_t)rows; row++) sum = checksum_add(sum, triangle_row(row));
  return (int64_t)sum;
}

GRID_WORKLOAD(triangle, "for-triangle", "SIZE rows, of which row i takes i steps", 8192, 100000,
              triangle, serial, parallel);

/* The upper half of the set, so that the lower rows hold most of the work. */
static uint32_t escape_time(size_t row, size_t column, size_t side) {
  double real = -2 + 2.5 * (double)column / (double)side;
  double imaginary = 1.25 - 1.25 * (double)row / (double)side;
  uint32_t steps = 0;
  for (double x = 0, y = 0; steps < MANDELBROT_STEPS && x * x + y * y <= 4; steps++) {
    double next_x = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next_x;
  }
  return steps;
}

KERNEL static void fill_mandelbrot(size_t begin, size_t end, void *data) {
  const grid *self = data;
  for (size_t row = begin; row < end; row++) {
    for (size_t column = 0; column < self->width; column++) {
      self->cells[row * self->width + column] += (float)escape_time(row, column, self->width);
    }
  }
}

static void *create_mandelbrot(int64_t side) {
  return create_grid((bench_loop){(size_t)side, fill_mandelbrot, NULL, true}, 1, (size_t)side);
}

static int64_t expected_mandelbrot(int64_t size) {
  size_t side = (size_t)size;
  uint64_t sum = 0;
  for (size_t i = 0; i < side * side; i++) {
    sum = checksum_add(sum, escape_time(i / side, i % side, side));
  }
  return (int64_t)sum;
}

GRID_WORKLOAD(mandelbrot, "for-mandelbrot", "half of the Mandelbrot set, in SIZE rows of SIZE", 512,
              8192, mandelbrot, serial, parallel);
