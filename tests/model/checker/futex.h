// The kernel's futex, on the checker's atomics and clock.
#ifndef FILCH_TESTS_MODEL_CHECKER_FUTEX_H
#define FILCH_TESTS_MODEL_CHECKER_FUTEX_H

#include <stdbool.h>
#include <stdint.h>

// False if the deadline came.
bool futex_wait(uint32_t *word, uint32_t expected, int64_t deadline);
void futex_wake(uint32_t *word);

#endif
