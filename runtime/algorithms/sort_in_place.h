/* A stable sort that allocates nothing, in n log^2 n moves. */
#ifndef FILCH_RUNTIME_ALGORITHMS_SORT_IN_PLACE_H
#define FILCH_RUNTIME_ALGORITHMS_SORT_IN_PLACE_H

#include "runtime/algorithms/merge.h"
#include "runtime/fork/slot.h"

/* Sorts on the calling thread alone, if a copy fits on its stack. */
bool filch_sort_if_small(const struct filch_order *order, char *items, size_t count);

void filch_sort_in_place(filch_pool *pool, const struct filch_order *order, char *items,
                         size_t count);

/* The two do not overlap. */
void filch_swap_bytes(char *a, char *b, size_t bytes);

/* In a task: a statement that calls the comparator, which may have switched fibers. */
#define COMPARING(statement)                            \
  do {                                                  \
    const struct filch_slot *own_ = filch_current_slot; \
    statement;                                          \
    filch_slot_check_nesting(own_, *filch_cursor_);     \
  } while (0)

#endif
