/* The serial steps of the sort. Whatever the comparator says, each keeps every element. */
#ifndef FILCH_RUNTIME_ALGORITHMS_MERGE_H
#define FILCH_RUNTIME_ALGORITHMS_MERGE_H

#include <filch/sort.h>

struct filch_order {
  size_t size; /* of an element */
  filch_compare_fn *compare;
  void *arg;
  bool leads_with_pointer; /* a guess, that the comparator follows an element's first word */
};

/* Two sorted runs. Of equal elements, the left one's come first. */
struct filch_runs {
  char *left, *right;
  size_t left_count, right_count;
};

static inline bool filch_precedes(const struct filch_order *order, const void *a, const void *b) {
  return order->compare(b, a, order->arg) > 0;
}

/* `out` overlaps neither run. */
void filch_merge(const struct filch_order *order, struct filch_runs runs, char *out);

/* Cuts a merge into two of equal length. Leaves the lower in `runs`, and returns the upper. */
struct filch_runs filch_merge_halve(const struct filch_order *order, struct filch_runs *runs);

/* Sorts `items`, and leaves the result there or in `spare`, which is as long. */
void filch_merge_sort(const struct filch_order *order, char *items, char *spare, size_t count,
                      bool into_spare);

#endif
