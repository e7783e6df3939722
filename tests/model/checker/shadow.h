// Remembers who touched each byte, and fails an access that races with another or follows a free.
#ifndef FILCH_TESTS_MODEL_CHECKER_SHADOW_H
#define FILCH_TESTS_MODEL_CHECKER_SHADOW_H

#include "tests/model/checker/atomics.h"

#define CALLER __builtin_return_address(0)

enum access_kind { PLAIN_READ, PLAIN_WRITE, ATOMIC_READ, ATOMIC_WRITE };

struct access {
  struct access *next;
  const void *code;
  const struct model_site *after;  // its thread's latest atomic operation
  size_t time;                     // on its thread's clock
  uint8_t thread, kind, bytes;     // `bytes` has a bit for each of the word's
};

struct block;

// Forgets the execution, and puts back the static variables that it changed.
void shadow_reset(void);

struct access shadow_access_now(enum access_kind kind, const void *code);

// Checks an atomic access. Returns where that object's history is kept; a plain write clears it.
struct relacy_atomic **shadow_atomic(void *object, size_t size, enum access_kind kind,
                                     const void *code);

// Checks the freeing as a write to the whole block.
void shadow_free(struct block *block, const void *code);

// The text lasts until the call after next.
const char *shadow_describe(const struct access *access);

#endif
