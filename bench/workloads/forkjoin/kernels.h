/* The data and the serial steps that filch and the native peers share, so that only the runtime
 * differs between them. peers/rayon.rs repeats these declarations in Rust. */
#ifndef BENCH_FORKJOIN_KERNELS_H
#define BENCH_FORKJOIN_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bench/runner/contender.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Every contender calls the same code, at the same alignment. */
#define KERNEL __attribute__((noinline, aligned(64)))

/* A node has two children or none. */
typedef struct tree_node {
  const struct tree_node *left, *right;
  int64_t value;
} tree_node;

/* Adds up the answers of as many calls as the tiny tree gets. */
KERNEL int64_t call_often(bench_job *job, int64_t size, void *data);

/* One bit for each square of the current row. Recursion passes the four as separate arguments,
 * which is faster than passing the struct. */
typedef struct {
  uint32_t open;        /* its column is empty */
  uint32_t left, right; /* attacked along a diagonal */
  uint32_t untried;     /* safe, and still to be tried */
} queens_row;

static inline uint32_t whole_row(int64_t size) { return (UINT32_C(1) << size) - 1; }

/* The next row, after a queen goes on the lowest untried square of this one. */
static inline queens_row take_square(uint32_t open, uint32_t left, uint32_t right,
                                     uint32_t untried) {
  uint32_t square = untried & -untried;
  queens_row next = {open ^ square, (left | square) << 1, (right | square) >> 1, 0};
  next.untried = next.open & ~(next.left | next.right);
  return next;
}

static inline uint32_t skip_square(uint32_t untried) { return untried & (untried - 1); }

typedef struct {
  uint8_t digest[20];
  uint32_t children;
} uts_node;

KERNEL uts_node uts_child(const uts_node *parent, uint32_t index);

typedef struct {
  const uint32_t *left, *right;
  size_t left_count, right_count;
  uint32_t *out;
} merge_range;

typedef struct {
  uint32_t *keys, *scratch;
  size_t count;
  bool into_scratch;
} sort_range;

/* Each finishes a small range and returns true, or gives the two independent halves of a large one.
 * Sorted halves then need the merge in `rest`. */
KERNEL bool merge_or_split(const merge_range *range, merge_range halves[2]);
KERNEL bool sort_or_split(const sort_range *range, sort_range halves[2], merge_range *rest);

/* c += a * b, for parts of three matrices whose rows are `stride` apart. */
typedef struct {
  const double *a, *b;
  double *c;
  size_t rows, columns, depth, stride;
} product;

typedef enum { PRODUCT_DONE, PRODUCT_INDEPENDENT_HALVES, PRODUCT_ORDERED_HALVES } product_step;

KERNEL product_step multiply_or_split(const product *whole, product halves[2]);

#ifdef __cplusplus
}
#endif

#endif
