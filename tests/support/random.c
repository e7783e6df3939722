#include "tests/support/random.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __SANITIZE_THREAD__
enum { SLOWDOWN = 5 };
#else
enum { SLOWDOWN = 1 };
#endif

static uint64_t setting(const char *name) {
  const char *text = getenv(name);
  if (text == NULL) return 1;
  char *rest = NULL;
  long long value = strtoll(text, &rest, 10);
  if (value > 0 && *rest == '\0') return (uint64_t)value;
  fprintf(stderr, "%s is \"%s\", not a positive whole number\n", name, text);
  abort();
}

// Bazel numbers the runs of --runs_per_test in TEST_RANDOM_SEED.
uint64_t test_seed(void) {
  return setting(getenv("FILCH_TEST_SEED") ? "FILCH_TEST_SEED" : "TEST_RANDOM_SEED");
}

uint64_t random_seed(uint64_t stream) {
  uint64_t state = test_seed() << 32 ^ stream;
  return random_next(&state);
}

// SplitMix64, whose outputs make good states for further streams.
uint64_t random_next(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

unsigned random_below(uint64_t *state, unsigned bound) {
  return (unsigned)(random_next(state) % bound);
}

static unsigned exact_count(void) {
  static atomic_flag has_receipt = ATOMIC_FLAG_INIT;
  unsigned count = (unsigned)setting("FILCH_TEST_COUNT");
  const char *path = getenv("FILCH_TEST_RECEIPTS");
  if (!path || atomic_flag_test_and_set(&has_receipt)) return count;
  FILE *receipts = fopen(path, "ae");
  if (!receipts || fprintf(receipts, "%u\n", count) < 0 || fclose(receipts) != 0) {
    perror(path);
    abort();
  }
  return count;
}

unsigned scaled(unsigned count) {
  if (getenv("FILCH_TEST_COUNT")) return exact_count();
  return (unsigned)((count * setting("FILCH_TEST_SCALE") + SLOWDOWN - 1) / SLOWDOWN);
}
