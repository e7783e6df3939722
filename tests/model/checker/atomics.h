// The calls that seam.h puts in place of atomic operations.
#ifndef FILCH_TESTS_MODEL_CHECKER_ATOMICS_H
#define FILCH_TESTS_MODEL_CHECKER_ATOMICS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum model_operation {
  MODEL_LOAD,
  MODEL_STORE,
  MODEL_EXCHANGE,
  MODEL_ADD,
  MODEL_SUB,
  MODEL_OR,
  MODEL_AND,
  MODEL_CAS,
  MODEL_FENCE,
  MODEL_BARRIER,
};

// One operation in the source.
struct model_site {
  const char *file, *function, *object;
  unsigned line;
  enum model_operation operation;
  memory_order order, failure_order;
};

// Returns the value that it read.
uint64_t model_atomic(const struct model_site *site, void *object, size_t size, uint64_t operand,
                      uint64_t expected);
void model_fence(const struct model_site *site);

// Whether this call of filch_barrier is the one being weakened.
bool model_leaves_out(const struct model_site *site);

// One turn of a busy wait.
void model_pause(void);

#endif
