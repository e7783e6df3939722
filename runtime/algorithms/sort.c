/* A merge sort whose sorts and merges both fork, moving between the array and one copy. */
#include <filch/task.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/algorithms/merge.h"
#include "runtime/algorithms/split.h"
#include "runtime/base/status.h"
#include "runtime/os/memory.h"

/* With a cheap comparator, each takes a few microseconds. */
#define SORT_LEAF 256
#define MERGE_LEAF 4096
/* Without branches the CPU cannot guess its way to the next keys, so long merges fetch them. */
#define CACHED_POINTERS 8192
#define PREFETCHED_LEAF 1024
/* Larger elements stay where they are while pointers to them are sorted. */
#define MAX_MOVED_SIZE 128
#define POINTER_SAMPLES 16
#define STACK_BYTES 2048

static uintptr_t first_word(const char *item) {
  uintptr_t word;
  memcpy(&word, item, sizeof word);
  return word;
}

/* Linux puts the heap and the mappings of a 64-bit program between 2^46 and 2^48. */
static bool seem_to_lead_with_pointers(const char *items, size_t count, size_t size) {
  if (size < sizeof(uintptr_t)) return false;
  for (size_t i = 0; i < POINTER_SAMPLES; i++) {
    uint64_t top = (uint64_t)first_word(items + count / POINTER_SAMPLES * i * size) >> 46;
    if (top < 1 || top > 3) return false;
  }
  return true;
}

/* Harmless if the first words are not pointers after all. */
static void prefetch_pointed(const char *items, size_t count, size_t size) {
  for (size_t i = 0; i < count; i++) __builtin_prefetch((const void *)first_word(items + i * size));
}

FILCH_TASK(void, merge, (const struct filch_order *, order), (struct filch_runs, runs),
           (char *, out), (bool, prefetches)) {
  size_t count = runs.left_count + runs.right_count;
  if (count <= (prefetches ? PREFETCHED_LEAF : MERGE_LEAF)) {
    if (prefetches) {
      prefetch_pointed(runs.left, runs.left_count, order->size);
      prefetch_pointed(runs.right, runs.right_count, order->size);
    }
    filch_merge(order, runs, out);
    return;
  }
  struct filch_runs rest = filch_merge_halve(order, &runs);
  FILCH_FORK(upper, merge, order, rest, out + count / 2 * order->size, prefetches);
  FILCH_CALL(merge, order, runs, out, prefetches);
  FILCH_JOIN(upper);
}

FILCH_TASK(void, sort, (const struct filch_order *, order), (char *, items), (char *, spare),
           (size_t, count), (bool, into_spare)) {
  if (count <= SORT_LEAF) {
    filch_merge_sort(order, items, spare, count, into_spare);
    return;
  }
  size_t half = filch_divide_up(count, SORT_LEAF) / 2 * SORT_LEAF; /* so that leaves are full */
  size_t offset = half * order->size;
  FILCH_FORK(upper, sort, order, items + offset, spare + offset, count - half, !into_spare);
  FILCH_CALL(sort, order, items, spare, half, !into_spare);
  FILCH_JOIN(upper);
  char *from = into_spare ? items : spare;
  struct filch_runs runs = {from, from + offset, half, count - half};
  FILCH_CALL(merge, order, runs, into_spare ? spare : items,
             order->leads_with_pointer && count > CACHED_POINTERS);
}

static bool sort_with_copy(filch_pool *pool, const struct filch_order *order, char *items,
                           size_t count) {
  char *spare = filch_allocate_scratch(count * order->size);
  if (!spare) return false;
  FILCH_RUN(pool, sort, order, items, spare, count, false);
  free(spare);
  return true;
}

static int compare_pointed(const void *a, const void *b, void *order) {
  const struct filch_order *of_items = order;
  return of_items->compare(*(char *const *)a, *(char *const *)b, of_items->arg);
}

/* Moves each element once, a cycle at a time. `sources[i]` is the one that belongs at `i`. */
static void permute(char *items, size_t count, size_t size, char **sources, char *first_aside) {
  for (size_t first = 0; first < count; first++) {
    char *start = items + first * size;
    if (sources[first] == start) continue;
    memcpy(first_aside, start, size);
    for (char *hole = start, *source = NULL; source != start; hole = source) {
      size_t index = (size_t)(hole - items) / size;
      source = sources[index];
      sources[index] = hole;
      memcpy(hole, source == start ? first_aside : source, size);
    }
  }
}

static bool sort_by_pointers(filch_pool *pool, struct filch_order *order, char *items,
                             size_t count) {
  char **sources = malloc(2 * count * sizeof *sources + order->size);
  if (!sources) return false;
  for (size_t i = 0; i < count; i++) sources[i] = items + i * order->size;
  struct filch_order pointed = {sizeof *sources, compare_pointed, order, true};
  FILCH_RUN(pool, sort, &pointed, (char *)sources, (char *)(sources + count), count, false);
  permute(items, count, order->size, sources, (char *)(sources + 2 * count));
  free(sources);
  return true;
}

/* These two are not inlined, to keep their buffers out of the frames of the recursion. */
__attribute__((noinline)) static bool sort_if_small(const struct filch_order *order, char *items,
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

static void swap_bytes(char *restrict a, char *restrict b, size_t bytes) {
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

/* Makes two neighbouring stretches change places. Each swap settles the shorter one's bytes. */
static void rotate(char *middle, size_t before, size_t after) {
  while (before && after) {
    if (before <= after) {
      swap_bytes(middle - before, middle + after - before, before);
      after -= before;
    } else {
      swap_bytes(middle - before, middle, after);
      before -= after;
    }
  }
}

/* One rotation leaves two merges of half the length. */
FILCH_TASK(void, merge_in_place, (const struct filch_order *, order), (char *, items),
           (size_t, left_count), (size_t, right_count)) {
  size_t size = order->size;
  struct filch_runs runs = {items, items + left_count * size, left_count, right_count};
  if (!left_count || !right_count || merge_if_small(order, runs)) return;
  struct filch_runs rest = filch_merge_halve(order, &runs);
  rotate(runs.right, rest.left_count * size, runs.right_count * size);
  FILCH_FORK(upper, merge_in_place, order, rest.left + runs.right_count * size, rest.left_count,
             rest.right_count);
  FILCH_CALL(merge_in_place, order, items, runs.left_count, runs.right_count);
  FILCH_JOIN(upper);
}

/* For when there is no memory. It is stable, and takes n log^2 n moves. */
FILCH_TASK(void, sort_in_place, (const struct filch_order *, order), (char *, items),
           (size_t, count)) {
  if (count < 2 || sort_if_small(order, items, count)) return;
  size_t half = count / 2;
  FILCH_FORK(upper, sort_in_place, order, items + half * order->size, count - half);
  FILCH_CALL(sort_in_place, order, items, half);
  FILCH_JOIN(upper);
  FILCH_CALL(merge_in_place, order, items, half, count - half);
}

/* A check of whether the array is sorted already, upwards or downwards. */
struct survey {
  const struct filch_order *order;
  char *items;
  size_t count;
  bool descends; /* strictly, so that reversing it is stable */
  filch_stop is_broken;
};

/* Each index stands for an element and the next. */
static void survey_pairs(size_t begin, size_t end, void *context) {
  struct survey *survey = context;
  size_t size = survey->order->size;
  for (char *item = survey->items + begin * size; begin < end; begin++, item += size) {
    if (filch_precedes(survey->order, item + size, item) != survey->descends) {
      filch_stop_request(&survey->is_broken);
      return;
    }
  }
}

static void swap_ends(size_t begin, size_t end, void *context) {
  const struct survey *survey = context;
  size_t size = survey->order->size;
  for (; begin < end; begin++) {
    swap_bytes(survey->items + begin * size, survey->items + (survey->count - 1 - begin) * size,
               size);
  }
}

static bool sort_if_one_run(filch_pool *pool, const struct filch_order *order, char *items,
                            size_t count) {
  struct survey survey = {order, items, count, filch_precedes(order, items + order->size, items),
                          FILCH_STOP_INIT};
  size_t at_once = filch_min(count - 1, SORT_LEAF); /* most arrays fail here, outside the pool */
  survey_pairs(1, at_once, &survey);
  if (filch_stop_is_set(&survey.is_broken)) return false;
  struct filch_loop loop = {survey_pairs, &survey, &survey.is_broken, 1};
  filch_split(pool, &loop, at_once, count - 1, (uintptr_t)order->compare, 1);
  if (filch_stop_is_set(&survey.is_broken)) return false;
  if (survey.descends) filch_for(pool, 0, count / 2, swap_ends, &survey);
  return true;
}

static filch_status check(const void *base, size_t count, size_t size, filch_compare_fn *compare) {
  if (!compare || (!base && count)) return filch_fail_null(compare ? "base" : "compare");
  if (!size) return filch_fail_because(FILCH_INVALID, "size is 0");
  if (count <= PTRDIFF_MAX / size) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID, "count %zu times size %zu exceeds any array", count,
                            size);
}

void filch_sort(filch_pool *pool, void *base, size_t count, size_t size, filch_compare_fn *compare,
                void *arg) {
  if (check(base, count, size, compare) != FILCH_OK || count < 2) return;
  struct filch_order order = {size, compare, arg, false};
  if (count <= SORT_LEAF && sort_if_small(&order, base, count)) return;
  if (sort_if_one_run(pool, &order, base, count)) return;
  order.leads_with_pointer = seem_to_lead_with_pointers(base, count, size);
  bool sorted = size > MAX_MOVED_SIZE ? sort_by_pointers(pool, &order, base, count)
                                      : sort_with_copy(pool, &order, base, count);
  if (!sorted) FILCH_RUN(pool, sort_in_place, &order, base, count);
}

void filch_qsort_r(void *base, size_t count, size_t size, filch_compare_fn *compare, void *arg) {
  filch_sort(NULL, base, count, size, compare, arg);
}
