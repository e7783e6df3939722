/* Sorting through a comparator pointer. The serial contender is the C library's qsort_r. */
#include <stdlib.h>
#include <string.h>

#include "bench/workloads/loops/runners.h"

enum { STRING_BYTES = 24, LEAST_LETTERS = 8 };

typedef struct {
  sort_input input;
  size_t item_size;
  char *text; /* NULL for integers */
} sort_data;

static int64_t serial(int64_t count, void *data) {
  const sort_data *self = data;
  qsort_r(self->input.items, (size_t)count, self->item_size, self->input.compare, NULL);
  return 0;
}

static int64_t parallel(int64_t count, void *data) {
  const sort_data *self = data;
  filch_sort(bench_pool, self->input.items, (size_t)count, self->item_size, self->input.compare,
             NULL);
  return 0;
}

KERNEL static int compare_integers(const void *a, const void *b, void *unused) {
  uint32_t left = *(const uint32_t *)a;
  uint32_t right = *(const uint32_t *)b;
  return (left > right) - (left < right);
}

KERNEL static int compare_strings(const void *a, const void *b, void *unused) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static void *create_integers(int64_t count) {
  sort_data *self = bench_allocate(1, sizeof *self);
  self->item_size = sizeof(uint32_t);
  self->input = (sort_input){bench_allocate((size_t)count, self->item_size), compare_integers};
  return self;
}

static void *create_strings(int64_t count) {
  sort_data *self = bench_allocate(1, sizeof *self);
  self->item_size = sizeof(char *);
  self->input = (sort_input){bench_allocate((size_t)count, self->item_size), compare_strings};
  self->text = bench_allocate((size_t)count, STRING_BYTES);
  for (size_t at = 0; at < (size_t)count * STRING_BYTES; at += STRING_BYTES) {
    size_t letters = LEAST_LETTERS + scramble(~at) % (STRING_BYTES - LEAST_LETTERS);
    for (size_t i = at; i < at + letters; i++) self->text[i] = (char)('a' + scramble(i) % 26);
  }
  return self;
}

static void reset(int64_t count, void *data) {
  const sort_data *self = data;
  for (size_t i = 0; i < (size_t)count; i++) {
    if (self->text) {
      ((char **)self->input.items)[i] = self->text + i * STRING_BYTES;
    } else {
      ((uint32_t *)self->input.items)[i] = scramble(i);
    }
  }
}

static int64_t digest(int64_t count, const void *data) {
  const sort_data *self = data;
  uint64_t sum = 0;
  for (size_t i = 0; i < (size_t)count; i++) {
    if (!self->text) {
      sum = checksum_add(sum, ((const uint32_t *)self->input.items)[i]);
      continue;
    }
    for (const char *letter = ((char **)self->input.items)[i]; *letter; letter++) {
      sum = checksum_add(sum, (uint64_t)*letter);
    }
  }
  return (int64_t)sum;
}

static int64_t digest_after_qsort(int64_t count, sort_data *self) {
  reset(count, self);
  serial(count, self);
  int64_t answer = digest(count, self);
  free(self->input.items);
  free(self->text);
  free(self);
  return answer;
}

static int64_t expected_integers(int64_t count) {
  return digest_after_qsort(count, create_integers(count));
}

static int64_t expected_strings(int64_t count) {
  return digest_after_qsort(count, create_strings(count));
}

#define SORT_WORKLOAD(kind, size)                                \
  BENCH_WORKLOAD(kind) = {                                       \
      .suite = "loops",                                          \
      .name = "qsort-" #kind,                                    \
      .summary = "sort SIZE random " #kind " with a comparator", \
      .default_size = (size),                                    \
      .max_size = 100000000,                                     \
      .metrics = {"time_ms"},                                    \
      .expected = expected_##kind,                               \
      .create = create_##kind,                                   \
      .reset = reset,                                            \
      .digest = digest,                                          \
      .serial = serial,                                          \
      .filch = parallel,                                         \
  }

SORT_WORKLOAD(integers, 10000000);
SORT_WORKLOAD(strings, 1000000);
