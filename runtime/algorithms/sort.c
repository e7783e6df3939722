/* A merge sort whose sorts and merges both fork, moving between the array and one copy. */
#include <filch/task.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/algorithms/sort_in_place.h"
#include "runtime/algorithms/split.h"
#include "runtime/base/status.h"
#include "runtime/context/user_call.h"
#include "runtime/os/memory.h"

/* With a cheap comparator, each takes a few microseconds. */
#define SORT_LEAF 256
#define MERGE_LEAF 4096
/* Without branches the CPU cannot guess its way to the next keys, so long merges fetch them. */
#define CACHED_POINTERS 8192
#define PREFETCHED_LEAF 1024
/* Larger elements stay where they are while pointers to them are sorted. */
#define MAX_MOVED_SIZE 128

FILCH_TASK(void, merge, (const struct filch_order *, order), (struct filch_runs, runs),
           (char *, out), (bool, prefetches)) {
  size_t count = runs.left_count + runs.right_count;
  if (count <= (prefetches ? PREFETCHED_LEAF : MERGE_LEAF)) {
    if (prefetches) {
      filch_prefetch_pointed(runs.left, runs.left_count, order->size);
      filch_prefetch_pointed(runs.right, runs.right_count, order->size);
    }
    COMPARING(filch_merge(order, runs, out));
    return;
  }
  struct filch_runs rest;
  COMPARING(rest = filch_merge_halve(order, &runs));
  FILCH_FORK(upper, merge, order, rest, out + count / 2 * order->size, prefetches);
  FILCH_CALL(merge, order, runs, out, prefetches);
  FILCH_JOIN(upper);
}

FILCH_TASK(void, sort, (const struct filch_order *, order), (char *, items), (char *, spare),
           (size_t, count), (bool, into_spare)) {
  if (count <= SORT_LEAF) {
    COMPARING(filch_merge_sort(order, items, spare, count, into_spare));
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
  return ASK_USER(of_items->compare, *(char *const *)a, *(char *const *)b, of_items->arg);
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

/* A look at whether the array is one run, either way. */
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
    filch_swap_bytes(survey->items + begin * size,
                     survey->items + (survey->count - 1 - begin) * size, size);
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

static bool is_valid(const void *base, size_t count, size_t size, filch_compare_fn *compare) {
  if (!compare || (!base && count)) {
    filch_fail_null(compare ? "base" : "compare");
  } else if (!size) {
    filch_fail_because(FILCH_INVALID, "size is 0");
  } else if (count > PTRDIFF_MAX / size) {
    filch_fail_because(FILCH_INVALID, "count %zu times size %zu exceeds any array", count, size);
  } else {
    return true;
  }
  return false;
}

void filch_sort(filch_pool *pool, void *base, size_t count, size_t size, filch_compare_fn *compare,
                void *arg) {
  if (!is_valid(base, count, size, compare) || count < 2) return;
  struct filch_order order = {size, compare, arg, false};
  if (count <= SORT_LEAF && filch_sort_if_small(&order, base, count)) return;
  if (sort_if_one_run(pool, &order, base, count)) return;
  order.leads_with_pointer = filch_seem_to_lead_with_pointers(base, count, size);
  bool sorted = size > MAX_MOVED_SIZE ? sort_by_pointers(pool, &order, base, count)
                                      : sort_with_copy(pool, &order, base, count);
  if (!sorted) filch_sort_in_place(pool, &order, base, count);
}

void filch_qsort_r(void *base, size_t count, size_t size, filch_compare_fn *compare, void *arg) {
  filch_sort(NULL, base, count, size, compare, arg);
}
