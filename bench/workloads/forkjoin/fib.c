/* Fibonacci with no cut-off: nothing but the cost of a fork and a join. */
#include <filch/filch.h>

#include "bench/workloads/workload.h"

static int64_t expected(int64_t n) {
  int64_t previous = 1;
  int64_t current = 0;
  for (; n > 0; n--) {
    current += previous;
    previous = current - previous;
  }
  return current;
}

static int64_t plain_fib(int64_t n) {
  if (n < 2) return n;
  keep_every_call();
  int64_t smaller = plain_fib(n - 2);
  return plain_fib(n - 1) + smaller;
}

FILCH_TASK(int64_t, fib, (int64_t, n)) {
  if (n < 2) return n;
  FILCH_FORK(larger, fib, n - 1);
  int64_t smaller = FILCH_CALL(fib, n - 2);
  return FILCH_JOIN(larger) + smaller;
}

/* Replaces *number with its Fibonacci number. */
static void joined_fib(void *number) {
  int64_t *n = number;
  if (*n < 2) return;
  int64_t smaller = *n - 2;
  int64_t larger = *n - 1;
  filch_join(bench_pool, joined_fib, &smaller, joined_fib, &larger);
  *n = larger + smaller;
}

static int64_t serial(int64_t n, void *data) { return plain_fib(n); }

static int64_t with_macros(int64_t n, void *data) { return FILCH_RUN(bench_pool, fib, n); }

static int64_t with_join(int64_t n, void *data) {
  joined_fib(&n);
  return n;
}

BENCH_WORKLOAD(macros) = {
    .suite = "forkjoin",
    .name = "fib",
    .summary = "fib(SIZE) with a fork at every call",
    .default_size = 36,
    .max_size = 60,
    .metrics = {"time_ms"},
    .expected = expected,
    .serial = serial,
    .filch = with_macros,
};

BENCH_WORKLOAD(join) = {
    .suite = "forkjoin",
    .name = "fib-join",
    .summary = "fib(SIZE) through filch_join, without macros",
    .default_size = 36,
    .max_size = 60,
    .metrics = {"time_ms"},
    .expected = expected,
    .serial = serial,
    .filch = with_join,
};
