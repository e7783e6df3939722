// The heap of an execution. No address is used twice, so a late access finds its block freed.
#ifndef FILCH_TESTS_MODEL_CHECKER_HEAP_H
#define FILCH_TESTS_MODEL_CHECKER_HEAP_H

#include "tests/model/checker/shadow.h"

struct block {
  uintptr_t start;
  size_t size;
  bool is_freed;
  struct access allocation;
  struct word *words;  // those that have been touched
};

void heap_reset(void);
// The block that starts last at or before `address`, or NULL if that is not in the heap.
struct block *heap_block_at(uintptr_t address);
void heap_check_leaks(void);

#endif
