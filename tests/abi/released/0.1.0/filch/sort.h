/* A stable parallel sort. */
#ifndef FILCH_SORT_H
#define FILCH_SORT_H

#include <filch/pool.h>

/** Below, at or above zero as `a` sorts before, with or after `b`. Threads call it at once. */
typedef int filch_compare_fn(const void *a, const void *b, void *arg);

/**
 * Sorts `count` elements of `size` bytes, keeping equal ones in their order. Any thread; the caller
 * takes part. `compare` may be shown copies of the elements. If it contradicts itself, the order is
 * unspecified but every element is kept.
 *
 * It borrows at most one copy of the array, and sorts in place, more slowly, if it cannot. For an
 * invalid argument it does nothing, and `filch_last_error()` says why.
 */
FILCH_API void filch_sort(filch_pool *pool, void *base, size_t count, size_t size,
                          filch_compare_fn *compare, void *arg);

/** `filch_sort` on a NULL pool, with the signature of POSIX's `qsort_r`. */
FILCH_API void filch_qsort_r(void *base, size_t count, size_t size, filch_compare_fn *compare,
                             void *arg);

#endif
