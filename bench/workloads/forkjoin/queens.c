/* N queens on bit masks. Every step forks two ways: take the lowest untried square of the
 * current row, or skip it. */
#include <filch/filch.h>

#include "bench/workloads/forkjoin/kernels.h"
#include "bench/workloads/workload.h"

static int64_t expected(int64_t n) {
  static const int64_t solutions[] = {1,   0,   0,    2,     10,    4,      40,      92,
                                      352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512};
  return solutions[n - 1];
}

static int64_t plain_place(uint32_t open, uint32_t left, uint32_t right, uint32_t untried) {
  if (!untried) return open == 0;
  queens_row next = take_square(open, left, right, untried);
  int64_t taken = plain_place(next.open, next.left, next.right, next.untried);
  return taken + plain_place(open, left, right, skip_square(untried));
}

FILCH_TASK(int64_t, place, (uint32_t, open), (uint32_t, left), (uint32_t, right),
           (uint32_t, untried)) {
  if (!untried) return open == 0;
  FILCH_FORK(skipped, place, open, left, right, skip_square(untried));
  queens_row next = take_square(open, left, right, untried);
  int64_t taken = FILCH_CALL(place, next.open, next.left, next.right, next.untried);
  return taken + FILCH_JOIN(skipped);
}

static int64_t serial(int64_t n, void *data) {
  return plain_place(whole_row(n), 0, 0, whole_row(n));
}

static int64_t parallel(int64_t n, void *data) {
  return FILCH_RUN(bench_pool, place, whole_row(n), 0, 0, whole_row(n));
}

BENCH_WORKLOAD(queens) = {
    .suite = "forkjoin",
    .name = "queens",
    .summary = "count the ways to place SIZE queens",
    .default_size = 12,
    .max_size = 16,
    .metrics = {"time_ms"},
    .expected = expected,
    .serial = serial,
    .filch = parallel,
};
