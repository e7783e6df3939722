/* Recursive matrix multiply, which halves the longest of its three dimensions. The entries are
 * small whole numbers, so the result is exact in any order of additions. */
#include <filch/filch.h>
#include <string.h>

#include "bench/workloads/forkjoin/kernels.h"
#include "bench/workloads/workload.h"

enum { CUT_OFF = 64, ROW_PADDING = 8 /* keeps a column out of a single cache set */ };

static void add_scaled_row(double *restrict to, const double *restrict row, double factor,
                           size_t count) {
  for (size_t i = 0; i < count; i++) to[i] += factor * row[i];
}

static void multiply_leaf(product p) {
  for (size_t row = 0; row < p.rows; row++) {
    for (size_t k = 0; k < p.depth; k++) {
      add_scaled_row(p.c + row * p.stride, p.b + k * p.stride, p.a[row * p.stride + k], p.columns);
    }
  }
}

product_step multiply_or_split(const product *whole, product halves[2]) {
  product p = *whole;
  if (p.rows <= CUT_OFF && p.columns <= CUT_OFF && p.depth <= CUT_OFF) {
    multiply_leaf(p);
    return PRODUCT_DONE;
  }
  product *low = &halves[0];
  product *high = &halves[1];
  *low = *high = p;
  if (p.rows >= p.columns && p.rows >= p.depth) {
    low->rows /= 2;
    high->rows -= low->rows;
    high->a += low->rows * p.stride;
    high->c += low->rows * p.stride;
    return PRODUCT_INDEPENDENT_HALVES;
  }
  if (p.columns >= p.depth) {
    low->columns /= 2;
    high->columns -= low->columns;
    high->b += low->columns;
    high->c += low->columns;
    return PRODUCT_INDEPENDENT_HALVES;
  }
  low->depth /= 2;
  high->depth -= low->depth;
  high->a += low->depth;
  high->b += low->depth * p.stride;
  return PRODUCT_ORDERED_HALVES;
}

static void plain_multiply(const product *whole) {
  product halves[2];
  if (multiply_or_split(whole, halves) == PRODUCT_DONE) return;
  plain_multiply(&halves[0]);
  plain_multiply(&halves[1]);
}

FILCH_TASK(void, multiply, (const product *, whole)) {
  product halves[2];
  product_step step = multiply_or_split(whole, halves);
  if (step == PRODUCT_INDEPENDENT_HALVES) {
    FILCH_FORK(high, multiply, &halves[1]);
    FILCH_CALL(multiply, &halves[0]);
    FILCH_JOIN(high);
  } else if (step == PRODUCT_ORDERED_HALVES) {
    FILCH_CALL(multiply, &halves[0]);
    FILCH_CALL(multiply, &halves[1]);
  }
}

static int64_t serial(int64_t size, void *whole) {
  plain_multiply(whole);
  return 0;
}

static int64_t parallel(int64_t size, void *whole) {
  FILCH_RUN(bench_pool, multiply, whole);
  return 0;
}

/* a is rows 0 to n - 1 of one endless matrix, and b the next n. */
static uint32_t entry(size_t n, size_t row, size_t column) {
  return scramble(row * n + column) % 16;
}

static void *create(int64_t size) {
  size_t n = (size_t)size;
  size_t stride = n + ROW_PADDING;
  double *cells = bench_allocate(3 * n * stride, sizeof *cells);
  for (size_t row = 0; row < 2 * n; row++) {
    for (size_t column = 0; column < n; column++) {
      cells[row * stride + column] = entry(n, row, column);
    }
  }
  product *whole = bench_allocate(1, sizeof *whole);
  *whole = (product){cells, cells + n * stride, cells + 2 * n * stride, n, n, n, stride};
  return whole;
}

static void reset(int64_t size, void *data) {
  product *whole = data;
  memset(whole->c, 0, whole->rows * whole->stride * sizeof *whole->c);
}

/* u * c * v, where the vectors u and v are the checksum's weights. */
static int64_t digest(int64_t size, const void *data) {
  const product *p = data;
  uint64_t sum = 0;
  for (size_t row = 0; row < p->rows; row++) {
    uint64_t row_sum = 0;
    for (size_t column = 0; column < p->columns; column++) {
      row_sum = checksum_add(row_sum, (uint64_t)p->c[row * p->stride + column]);
    }
    sum += scramble(row) * row_sum;
  }
  return (int64_t)sum;
}

/* The same as (u * a) * (b * v), which needs no matrix product. */
static int64_t expected(int64_t size) {
  size_t n = (size_t)size;
  uint64_t sum = 0;
  for (size_t k = 0; k < n; k++) {
    uint64_t column_of_a = 0;
    uint64_t row_of_b = 0;
    for (size_t i = 0; i < n; i++) {
      column_of_a += (uint64_t)scramble(i) * entry(n, i, k);
      row_of_b = checksum_add(row_of_b, entry(n, n + k, i));
    }
    sum += column_of_a * row_of_b;
  }
  return (int64_t)sum;
}

BENCH_WORKLOAD(matmul) = {
    .suite = "forkjoin",
    .name = "matmul",
    .summary = "multiply two SIZE x SIZE matrices of doubles",
    .default_size = 1024,
    .max_size = 8192,
    .metrics = {"time_ms"},
    .expected = expected,
    .create = create,
    .reset = reset,
    .digest = digest,
    .serial = serial,
    .filch = parallel,
};
