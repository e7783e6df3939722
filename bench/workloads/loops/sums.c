/* The sum of an array of doubles, and the running sums of an array of integers. */
#include <err.h>
#include <string.h>

#include "bench/workloads/loops/runners.h"

enum { BLOCKS = 64 };

/* Small enough that sums of them are exact in any order. */
static int64_t item(size_t index) { return scramble(index) >> 22; }

static void require_ok(filch_status status) {
  if (status != FILCH_OK) errx(1, "%s", filch_last_error());
}

/* For runtimes that have only a loop. */
typedef struct {
  void *data;
  size_t count;
  double numbers[BLOCKS];
  int64_t terms[BLOCKS];
} blocks;

static size_t edge(const blocks *self, size_t block) { return self->count * block / BLOCKS; }

static void run_blocks(loop_runner *run, blocks *self, void (*body)(size_t, size_t, void *)) {
  run(&(bench_loop){BLOCKS, body, self, true});
}

/* Reduce. */

double add_numbers(const void *numbers, size_t begin, size_t end, double sum) {
  for (size_t i = begin; i < end; i++) sum += ((const double *)numbers)[i];
  return sum;
}

static void add_number_blocks(size_t begin, size_t end, void *context) {
  blocks *self = context;
  for (size_t i = begin; i < end; i++) {
    self->numbers[i] = add_numbers(self->data, edge(self, i), edge(self, i + 1), 0);
  }
}

int64_t sum_by_blocks(loop_runner *run, int64_t count, void *numbers) {
  blocks self = {.data = numbers, .count = (size_t)count};
  run_blocks(run, &self, add_number_blocks);
  return (int64_t)add_numbers(self.numbers, 0, BLOCKS, 0);
}

static void fold_numbers(size_t begin, size_t end, void *sum, void *numbers) {
  *(double *)sum = add_numbers(numbers, begin, end, *(double *)sum);
}

static void combine_numbers(void *left, const void *right, void *numbers) {
  *(double *)left += *(const double *)right;
}

static int64_t serial_sum(int64_t count, void *numbers) {
  return (int64_t)add_numbers(numbers, 0, (size_t)count, 0);
}

static int64_t parallel_sum(int64_t count, void *numbers) {
  double sum;
  filch_reducer reducer = {sizeof sum, &(double){0}, fold_numbers, combine_numbers};
  require_ok(filch_reduce(bench_pool, 0, (size_t)count, &reducer, numbers, &sum, NULL));
  return (int64_t)sum;
}

static void *create_numbers(int64_t count) {
  double *numbers = bench_allocate((size_t)count, sizeof *numbers);
  for (size_t i = 0; i < (size_t)count; i++) numbers[i] = (double)item(i);
  return numbers;
}

static int64_t expected_sum(int64_t count) {
  int64_t sum = 0;
  for (size_t i = 0; i < (size_t)count; i++) sum += item(i);
  return sum;
}

BENCH_WORKLOAD(reduce) = {
    .suite = "loops",
    .name = "reduce",
    .summary = "sum SIZE doubles",
    .default_size = 10000000,
    .max_size = 200000000,
    .metrics = {"time_ms"},
    .expected = expected_sum,
    .create = create_numbers,
    .serial = serial_sum,
    .filch = parallel_sum,
};

/* Scan. */

typedef struct {
  int64_t *terms, *sums;
} sequence;

int64_t add_terms(const void *series, size_t begin, size_t end, int64_t sum) {
  const int64_t *terms = ((const sequence *)series)->terms;
  for (size_t i = begin; i < end; i++) sum += terms[i];
  return sum;
}

int64_t write_sums(void *series, size_t begin, size_t end, int64_t sum) {
  sequence self = *(sequence *)series;
  for (size_t i = begin; i < end; i++) self.sums[i] = sum += self.terms[i];
  return sum;
}

static void add_term_blocks(size_t begin, size_t end, void *context) {
  blocks *self = context;
  for (size_t i = begin; i < end; i++) {
    self->terms[i] = i ? add_terms(self->data, edge(self, i - 1), edge(self, i), 0) : 0;
  }
}

static void write_blocks(size_t begin, size_t end, void *context) {
  blocks *self = context;
  write_sums(self->data, edge(self, begin), edge(self, end), self->terms[begin]);
}

int64_t scan_by_blocks(loop_runner *run, int64_t count, void *series) {
  blocks self = {.data = series, .count = (size_t)count};
  run_blocks(run, &self, add_term_blocks);
  for (size_t i = 1; i < BLOCKS; i++) self.terms[i] += self.terms[i - 1];
  run_blocks(run, &self, write_blocks);
  return 0;
}

static void fold_terms(size_t begin, size_t end, void *sum, void *series) {
  *(int64_t *)sum = add_terms(series, begin, end, *(int64_t *)sum);
}

static void emit_sums(size_t begin, size_t end, void *sum, void *series) {
  *(int64_t *)sum = write_sums(series, begin, end, *(int64_t *)sum);
}

static void combine_terms(void *left, const void *right, void *series) {
  *(int64_t *)left += *(const int64_t *)right;
}

static int64_t serial_scan(int64_t count, void *series) {
  return write_sums(series, 0, (size_t)count, 0);
}

static int64_t parallel_scan(int64_t count, void *series) {
  int64_t sum;
  filch_reducer reducer = {sizeof sum, &(int64_t){0}, fold_terms, combine_terms};
  require_ok(filch_scan(bench_pool, 0, (size_t)count, &reducer, emit_sums, series, &sum, NULL));
  return sum;
}

static void *create_series(int64_t count) {
  sequence *self = bench_allocate(1, sizeof *self);
  self->terms = bench_allocate((size_t)count, sizeof *self->terms);
  self->sums = bench_allocate((size_t)count, sizeof *self->sums);
  for (size_t i = 0; i < (size_t)count; i++) self->terms[i] = item(i);
  return self;
}

static void reset_series(int64_t count, void *series) {
  memset(((sequence *)series)->sums, 0, (size_t)count * sizeof(int64_t));
}

static int64_t digest_series(int64_t count, const void *series) {
  const int64_t *sums = ((const sequence *)series)->sums;
  uint64_t digest = 0;
  for (size_t i = 0; i < (size_t)count; i++) digest = checksum_add(digest, (uint64_t)sums[i]);
  return (int64_t)digest;
}

static int64_t expected_series(int64_t count) {
  uint64_t sum = 0;
  uint64_t digest = 0;
  for (size_t i = 0; i < (size_t)count; i++)
    digest = checksum_add(digest, sum += (uint64_t)item(i));
  return (int64_t)digest;
}

BENCH_WORKLOAD(scan) = {
    .suite = "loops",
    .name = "scan",
    .summary = "the running sums of SIZE 64-bit integers",
    .default_size = 10000000,
    .max_size = 100000000,
    .metrics = {"time_ms"},
    .expected = expected_series,
    .create = create_series,
    .reset = reset_series,
    .digest = digest_series,
    .serial = serial_scan,
    .filch = parallel_scan,
};
