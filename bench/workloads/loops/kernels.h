/* The data and the loop bodies that filch and the native peers share, so that only the runtime
 * differs between them. peers/rayon.rs repeats these declarations in Rust. */
#ifndef BENCH_LOOPS_KERNELS_H
#define BENCH_LOOPS_KERNELS_H

#include "bench/workloads/forkjoin/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  size_t count;
  void (*body)(size_t begin, size_t end, void *ctx);
  void *ctx;
  bool is_uneven; /* for a runtime that has to be told a tile size */
} bench_loop;

/* A contender's parallel loop. */
typedef void loop_runner(const bench_loop *loop);

/* Whole jobs, given such a loop. The last two are for runtimes without a reduction or a scan. */
int64_t repeat_loop(loop_runner *run, void *data);
int64_t nest_loops(loop_runner *run, void *data);
int64_t sum_by_blocks(loop_runner *run, int64_t count, void *numbers);
int64_t scan_by_blocks(loop_runner *run, int64_t count, void *series);

/* The workloads whose job is repeat_loop. */
bool is_plain_loop(const char *workload);

/* Each returns `sum` plus the items of the range. The last also writes out the running sums. */
KERNEL double add_numbers(const void *numbers, size_t begin, size_t end, double sum);
KERNEL int64_t add_terms(const void *series, size_t begin, size_t end, int64_t sum);
KERNEL int64_t write_sums(void *series, size_t begin, size_t end, int64_t sum);

/* The items are `uint32_t` or `const char *`. */
typedef struct {
  void *items;
  int (*compare)(const void *a, const void *b, void *arg);
} sort_input;

/* A task. It adds one to the `uint32_t` that it is given, and returns 0. */
KERNEL int count_visit(void *counter);

#ifdef __cplusplus
}
#endif

#endif
