// Runs an exercise again and again, each time in a fresh process and with a later request refused.
#ifndef FILCH_TESTS_HOST_LIMITS_SWEEP_H
#define FILCH_TESTS_HOST_LIMITS_SWEEP_H

#include <stdatomic.h>

#include "tests/host/limits/scarcity.h"
#include "tests/host/scenario.h"
#include "tests/support/pools.h"

// After each run it must pass with nothing refused, and finalising must leave no block or thread.
#define SWEEP(name)                          \
  static void exercise_##name(void);         \
  SCENARIO(name) { sweep(exercise_##name); } \
  static void exercise_##name(void)

void sweep(void (*exercise)(void));

// Whether the call succeeded. Only a refusal excuses a failure, which must then say what is short.
#define TRY(call) succeeded(call, __FILE__, __LINE__)
bool succeeded(filch_status status, const char *file, int line);

// The same for a call that, if it succeeds, owes one call to `repay`.
#define OWE(call) note_debt(TRY(call))
bool note_debt(bool is_owed);
void repay(void *unused);

#endif
