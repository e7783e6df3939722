// One run of a program in a child process, under the watchdog.
#ifndef FILCH_TESTS_PROGRAMS_SEARCH_TRIAL_H
#define FILCH_TESTS_PROGRAMS_SEARCH_TRIAL_H

#include "tests/programs/engine/verdict.h"

struct trial {
  int64_t patience;  // so long without progress is a hang
  bool is_quiet;     // discards what a sanitizer or a failed assertion prints
};

// The caller must have one thread, and never use the library itself.
enum fault try_program(struct program *program, struct trial trial, struct verdict *verdict);

#endif
