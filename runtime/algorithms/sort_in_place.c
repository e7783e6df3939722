#include "runtime/algorithms/sort_in_place.h"

#include <filch/task.h>
#include <string.h>

#include "runtime/algorithms/split.h"

#define STACK_BYTES 2048

/* These keep their buffers out of the frames of the recursion. */

__attribute__((noinline)) bool filch_sort_if_small(const struct filch_order *order, char *items,
                                                   size_t count) {
  alignas(CACHE_LINE) char spare[STACK_BYTES];
  if (count * order->size > sizeof spare) return false;
  filch_merge_sort(order, items, spare, count, false);
  return true;
}

__attribute__((noinline)) static bool merge_if_small(const struct filch_order *order,
                                                     struct filch_runs runs) {
  alignas(CACHE_LINE) char merged[STACK_BYTES];
  size_t bytes = (runs.left_count + runs.right_count) * order->size;
  if (bytes > sizeof merged) return false;
  filch_merge(order, runs, merged);
  memcpy(runs.left, merged, bytes);
  return true;
}

void filch_swap_bytes(char *restrict a, char *restrict b, size_t bytes) {
  size_t at = 0;
  for (uint32_t word; bytes - at >= sizeof word; at += sizeof word) {
    memcpy(&word, a + at, sizeof word);
    memcpy(a + at, b + at, sizeof word);
    memcpy(b + at, &word, sizeof word);
  }
  for (; at < bytes; at++) {
    char byte = a[at];
    a[at] = b[at];
    b[at] = byte;
  }
}

/* Exchanges two neighbouring stretches. Each swap puts the shorter one's length in its place. */
static void rotate(char *middle, size_t before, size_t after) {
  while (before && after) {
    if (before <= after) {
      filch_swap_bytes(middle - before, middle + after - before, before);
      after -= before;
    } else {
      filch_swap_bytes(middle - before, middle, after);
      before -= after;
    }
  }
}

/* One rotation leaves two merges of half the length. */
FILCH_TASK(void, merge, (const struct filch_order *, order), (char *, items), (size_t, left_count),
           (size_t, right_count)) {
  size_t size = order->size;
  struct filch_runs runs = {items, items + left_count * size, left_count, right_count};
  bool is_done;
  COMPARING(is_done = !left_count || !right_count || merge_if_small(order, runs));
  if (is_done) return;
  struct filch_runs rest;
  COMPARING(rest = filch_merge_halve(order, &runs));
  rotate(runs.right, rest.left_count * size, runs.right_count * size);
  FILCH_FORK(upper, merge, order, rest.left + runs.right_count * size, rest.left_count,
             rest.right_count);
  FILCH_CALL(merge, order, items, runs.left_count, runs.right_count);
  FILCH_JOIN(upper);
}

FILCH_TASK(void, sort, (const struct filch_order *, order), (char *, items), (size_t, count)) {
  bool is_done;
  COMPARING(is_done = count < 2 || filch_sort_if_small(order, items, count));
  if (is_done) return;
  size_t half = count / 2;
  FILCH_FORK(upper, sort, order, items + half * order->size, count - half);
  FILCH_CALL(sort, order, items, half);
  FILCH_JOIN(upper);
  FILCH_CALL(merge, order, items, half, count - half);
}

void filch_sort_in_place(filch_pool *pool, const struct filch_order *order, char *items,
                         size_t count) {
  FILCH_RUN(pool, sort, order, items, count);
}
