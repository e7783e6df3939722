// Repeatable random numbers, and the two settings that turn the tests into a soak run:
//   bazel test //tests/... --test_env=FILCH_TEST_SEED=7 --test_env=FILCH_TEST_SCALE=100
#ifndef FILCH_TESTS_SUPPORT_RANDOM_H
#define FILCH_TESTS_SUPPORT_RANDOM_H

#include <stdint.h>

// FILCH_TEST_SEED, or else the number of the run under --runs_per_test, or else 1.
uint64_t test_seed(void);

// The first state of the numbered stream. It depends only on that and on the seed.
uint64_t random_seed(uint64_t stream);

uint64_t random_next(uint64_t *state);
unsigned random_below(uint64_t *state, unsigned bound);

// `count` times FILCH_TEST_SCALE. Under ThreadSanitizer, which is slow, a fifth of that.
// FILCH_TEST_COUNT replaces the result. To show that it has been used, each process then adds a
// line to the file FILCH_TEST_RECEIPTS, if that is set.
unsigned scaled(unsigned count);

#endif
