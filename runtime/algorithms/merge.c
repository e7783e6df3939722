/*
 * Comparisons of random keys are unpredictable, so no branch depends on one. Each step then waits
 * for the last, so two merges run at once, each from both ends, for the CPU to overlap.
 */
#include "runtime/algorithms/merge.h"

#include <string.h>

#include "runtime/algorithms/split.h"

/* Fewer elements than this are merged without asking whether they are in order already. */
#define WORTH_ASKING 64

/* Inlined for each common element size, so that a copy is one move. */
#define SIZED static inline __attribute__((always_inline))
#define WITH_SIZE(function, order, ...)                     \
  ((order)->size == 4    ? function(4, order, __VA_ARGS__)  \
   : (order)->size == 8  ? function(8, order, __VA_ARGS__)  \
   : (order)->size == 16 ? function(16, order, __VA_ARGS__) \
                         : function((order)->size, order, __VA_ARGS__))

/* What is left of two runs, or of the output. */
struct span {
  char *begin, *end;
};

static inline size_t bytes_in(struct span span) { return (size_t)(span.end - span.begin); }

/* Copies one of two elements, without a branch. */
SIZED void copy_either(size_t size, char *to, const char *first, const char *second,
                       size_t is_second) {
  uintptr_t difference = (uintptr_t)first ^ (uintptr_t)second;
  memcpy(to, (const char *)((uintptr_t)first ^ (difference & -is_second)), size);
}

struct merge {
  struct span left, right, out;
};

/* Moves one element to each end of the output. */
SIZED void step(size_t size, struct filch_order order, struct merge *merge) {
  struct span *left = &merge->left;
  struct span *right = &merge->right;
  size_t right_first = order.compare(left->begin, right->begin, order.arg) > 0;
  copy_either(size, merge->out.begin, left->begin, right->begin, right_first);
  merge->out.begin += size;
  right->begin += right_first * size;
  left->begin += size - right_first * size;

  size_t left_last = order.compare(left->end - size, right->end - size, order.arg) > 0;
  merge->out.end -= size;
  copy_either(size, merge->out.end, right->end - size, left->end - size, left_last);
  left->end -= left_last * size;
  right->end -= size - left_last * size;
}

/* How far each end can go without a read leaving either run. */
static inline size_t safe_bytes(const struct merge *merge) {
  return filch_min(bytes_in(merge->left), bytes_in(merge->right));
}

/* Whether both ends took the same element, which shows that the comparator contradicts itself. */
static inline bool has_crossed(const struct merge *merge) {
  return merge->left.begin > merge->left.end || merge->right.begin > merge->right.end;
}

/* Whether the left run can go out whole, before the right. */
SIZED bool is_in_order(size_t size, const struct filch_order *order, const struct merge *merge) {
  return safe_bytes(merge) == 0 ||
         (bytes_in(merge->out) >= WORTH_ASKING * size &&
          !filch_precedes(order, merge->right.begin, merge->left.end - size));
}

SIZED void merge_one(size_t size, const struct filch_order *order, struct merge merge) {
  while (!is_in_order(size, order, &merge)) {
    struct merge ahead = merge;
    for (size_t bytes = safe_bytes(&merge); bytes; bytes -= size) step(size, *order, &ahead);
    if (UNLIKELY(has_crossed(&ahead))) break; /* any order will do */
    merge = ahead;
  }
  memcpy(merge.out.begin, merge.left.begin, bytes_in(merge.left));
  memcpy(merge.out.end - bytes_in(merge.right), merge.right.begin, bytes_in(merge.right));
}

static void finish(const struct filch_order *order, const struct merge *merge) {
  WITH_SIZE(merge_one, order, *merge);
}

SIZED void merge_two(size_t size, const struct filch_order *order, struct merge a, struct merge b) {
  if (!is_in_order(size, order, &a) && !is_in_order(size, order, &b)) {
    struct filch_order own = *order;
    struct merge a_ahead = a;
    struct merge b_ahead = b;
    for (size_t bytes = filch_min(safe_bytes(&a), safe_bytes(&b)); bytes; bytes -= size) {
      step(size, own, &a_ahead);
      step(size, own, &b_ahead);
    }
    if (LIKELY(!has_crossed(&a_ahead) && !has_crossed(&b_ahead))) {
      a = a_ahead;
      b = b_ahead;
    }
  }
  if (bytes_in(a.out)) finish(order, &a);
  if (bytes_in(b.out)) finish(order, &b);
}

static inline struct merge merge_of(size_t size, struct filch_runs runs, char *out) {
  size_t left = runs.left_count * size;
  size_t right = runs.right_count * size;
  return (struct merge){
      {runs.left, runs.left + left}, {runs.right, runs.right + right}, {out, out + left + right}};
}

void filch_merge(const struct filch_order *order, struct filch_runs runs, char *out) {
  struct filch_runs upper = filch_merge_halve(order, &runs);
  struct merge lower = merge_of(order->size, runs, out);
  WITH_SIZE(merge_two, order, lower, merge_of(order->size, upper, lower.out.end));
}

/* How many of the first `count` merged elements come from the left run. */
static size_t rank(const struct filch_order *order, struct filch_runs runs, size_t count) {
  size_t low = count - filch_min(count, runs.right_count);
  size_t high = filch_min(count, runs.left_count);
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    const char *right = runs.right + (count - middle - 1) * order->size;
    if (filch_precedes(order, right, runs.left + middle * order->size)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

struct filch_runs filch_merge_halve(const struct filch_order *order, struct filch_runs *runs) {
  size_t half = (runs->left_count + runs->right_count) / 2;
  size_t from_left = rank(order, *runs, half);
  size_t from_right = half - from_left;
  struct filch_runs upper = {runs->left + from_left * order->size,
                             runs->right + from_right * order->size, runs->left_count - from_left,
                             runs->right_count - from_right};
  runs->left_count = from_left;
  runs->right_count = from_right;
  return upper;
}

SIZED void sort_pairs(size_t size, const struct filch_order *order, const char *from, char *to,
                      size_t count) {
  for (; count >= 2; count -= 2, from += 2 * size, to += 2 * size) {
    size_t swaps = filch_precedes(order, from + size, from);
    copy_either(size, to, from, from + size, swaps);
    copy_either(size, to + size, from + size, from, swaps);
  }
  if (count) memcpy(to, from, size);
}

static inline struct merge neighbours(char *from, size_t left, size_t right, char *to) {
  return merge_of(1, (struct filch_runs){from, from + left, left, right}, to);
}

/* Each pass doubles the runs and moves them to the other buffer. */
SIZED void run_passes(size_t size, const struct filch_order *order, char *from, char *to,
                      size_t count) {
  size_t total = count * size;
  sort_pairs(size, order, from, to, count);
  for (size_t width = 2 * size; width < total; width *= 2) {
    char *sorted = to;
    to = from;
    from = sorted;
    size_t at = 0;
    for (; total - at >= 4 * width; at += 4 * width) {
      merge_two(size, order, neighbours(from + at, width, width, to + at),
                neighbours(from + at + 2 * width, width, width, to + at + 2 * width));
    }
    for (; at < total; at += 2 * width) {
      size_t left = filch_min(width, total - at);
      size_t right = filch_min(width, total - at - left);
      struct merge rest = neighbours(from + at, left, right, to + at);
      finish(order, &rest);
    }
  }
}

void filch_merge_sort(const struct filch_order *order, char *items, char *spare, size_t count,
                      bool into_spare) {
  /* Each pass changes buffers, so start in the one from which they end in the right place. */
  bool ends_opposite = true;
  for (size_t width = 2; width < count; width *= 2) ends_opposite = !ends_opposite;
  bool starts_here = ends_opposite == into_spare;
  if (!starts_here) memcpy(spare, items, count * order->size);
  WITH_SIZE(run_passes, order, starts_here ? items : spare, starts_here ? spare : items, count);
}
