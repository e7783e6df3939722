/* Merge sort of random integers, whose merges fork too. Levels alternate between the keys and a
 * scratch array, so nothing is copied back. */
#include <filch/filch.h>
#include <stdlib.h>

#include "bench/workloads/forkjoin/kernels.h"
#include "bench/workloads/workload.h"

enum { INSERTION_CUT_OFF = 16, FORK_CUT_OFF = 4096 };

static void merge_leaf(merge_range range) {
  size_t left = 0;
  size_t right = 0;
  while (left < range.left_count && right < range.right_count) {
    uint32_t a = range.left[left];
    uint32_t b = range.right[right];
    *range.out++ = b < a ? b : a;
    left += a <= b;
    right += b < a;
  }
  while (left < range.left_count) *range.out++ = range.left[left++];
  while (right < range.right_count) *range.out++ = range.right[right++];
}

static size_t count_below(const uint32_t *keys, size_t count, uint32_t limit) {
  size_t low = 0;
  while (low < count) {
    size_t middle = (low + count) / 2;
    if (keys[middle] < limit) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

bool merge_or_split(const merge_range *range, merge_range halves[2]) {
  merge_range m = *range;
  if (m.left_count + m.right_count <= FORK_CUT_OFF) {
    merge_leaf(m);
    return true;
  }
  if (m.left_count < m.right_count) {
    m = (merge_range){m.right, m.left, m.right_count, m.left_count, m.out};
  }
  size_t left = m.left_count / 2;
  size_t right = count_below(m.right, m.right_count, m.left[left]);
  halves[0] = (merge_range){m.left, m.right, left, right, m.out};
  halves[1] = (merge_range){m.left + left, m.right + right, m.left_count - left,
                            m.right_count - right, m.out + left + right};
  return false;
}

static merge_range split(sort_range s, sort_range halves[2]) {
  size_t half = s.count / 2;
  halves[0] = (sort_range){s.keys, s.scratch, half, !s.into_scratch};
  halves[1] = (sort_range){s.keys + half, s.scratch + half, s.count - half, !s.into_scratch};
  const uint32_t *from = s.into_scratch ? s.keys : s.scratch;
  uint32_t *to = s.into_scratch ? s.scratch : s.keys;
  return (merge_range){from, from + half, half, s.count - half, to};
}

static void insertion_sort(const uint32_t *from, uint32_t *to, size_t count) {
  for (size_t next = 0; next < count; next++) {
    uint32_t key = from[next];
    size_t hole = next;
    for (; hole > 0 && to[hole - 1] > key; hole--) to[hole] = to[hole - 1];
    to[hole] = key;
  }
}

static void sort_leaf(sort_range range) {
  if (range.count <= INSERTION_CUT_OFF) {
    insertion_sort(range.keys, range.into_scratch ? range.scratch : range.keys, range.count);
    return;
  }
  sort_range halves[2];
  merge_range rest = split(range, halves);
  sort_leaf(halves[0]);
  sort_leaf(halves[1]);
  merge_leaf(rest);
}

bool sort_or_split(const sort_range *range, sort_range halves[2], merge_range *rest) {
  if (range->count <= FORK_CUT_OFF) {
    sort_leaf(*range);
    return true;
  }
  *rest = split(*range, halves);
  return false;
}

static void plain_merge(const merge_range *range) {
  merge_range halves[2];
  if (merge_or_split(range, halves)) return;
  plain_merge(&halves[0]);
  plain_merge(&halves[1]);
}

static void plain_sort(const sort_range *range) {
  sort_range halves[2];
  merge_range rest;
  if (sort_or_split(range, halves, &rest)) return;
  plain_sort(&halves[0]);
  plain_sort(&halves[1]);
  plain_merge(&rest);
}

FILCH_TASK(void, merge, (const merge_range *, range)) {
  merge_range halves[2];
  if (merge_or_split(range, halves)) return;
  FILCH_FORK(upper, merge, &halves[1]);
  FILCH_CALL(merge, &halves[0]);
  FILCH_JOIN(upper);
}

FILCH_TASK(void, sort, (const sort_range *, range)) {
  sort_range halves[2];
  merge_range rest;
  if (sort_or_split(range, halves, &rest)) return;
  FILCH_FORK(upper, sort, &halves[1]);
  FILCH_CALL(sort, &halves[0]);
  FILCH_JOIN(upper);
  FILCH_CALL(merge, &rest);
}

static int64_t serial(int64_t count, void *range) {
  plain_sort(range);
  return 0;
}

static int64_t parallel(int64_t count, void *range) {
  FILCH_RUN(bench_pool, sort, range);
  return 0;
}

static void *create(int64_t count) {
  sort_range *range = bench_allocate(1, sizeof *range);
  range->count = (size_t)count;
  range->keys = bench_allocate(range->count, sizeof *range->keys);
  range->scratch = bench_allocate(range->count, sizeof *range->scratch);
  return range;
}

/* The scratch array is cleared so that a skipped step cannot profit from the run before. */
static void reset(int64_t count, void *data) {
  sort_range *range = data;
  for (size_t i = 0; i < range->count; i++) {
    range->keys[i] = scramble(i) & INT32_MAX;
    range->scratch[i] = 0;
  }
}

static int64_t digest(int64_t count, const void *data) {
  const sort_range *range = data;
  uint64_t sum = 0;
  for (size_t i = 0; i < range->count; i++) sum = checksum_add(sum, range->keys[i]);
  return (int64_t)sum;
}

static int compare_keys(const void *a, const void *b) {
  uint32_t left = *(const uint32_t *)a;
  uint32_t right = *(const uint32_t *)b;
  return (left > right) - (left < right);
}

static int64_t expected(int64_t count) {
  sort_range *range = create(count);
  reset(count, range);
  qsort(range->keys, range->count, sizeof *range->keys, compare_keys);
  int64_t answer = digest(count, range);
  free(range->keys);
  free(range->scratch);
  free(range);
  return answer;
}

BENCH_WORKLOAD(merge_sort) = {
    .suite = "forkjoin",
    .name = "sort",
    .summary = "merge sort of SIZE random integers",
    .default_size = 2000000,
    .max_size = 200000000,
    .metrics = {"time_ms"},
    .expected = expected,
    .create = create,
    .reset = reset,
    .digest = digest,
    .serial = serial,
    .filch = parallel,
};
