// The program's side of a host test. Its main runs the scenario that its argument names.
#ifndef FILCH_TESTS_HOST_SCENARIO_H
#define FILCH_TESTS_HOST_SCENARIO_H

#include <sys/types.h>

#include "tests/support/check.h"
#include "tests/support/latch.h"
#include "tests/support/threads.h"

// `SCENARIO(name) { ... }` runs on the main thread. Returning from it exits with 0.
#define SCENARIO(name)                                                                         \
  static void name(void);                                                                      \
  __attribute__((constructor)) static void enrol_##name(void) { scenario_enrol(#name, name); } \
  static void name(void)

void scenario_enrol(const char *name, void (*run)(void));

// Ends the program so that its test counts as skipped.
_Noreturn void skip_scenario(const char *why);

// Waits for a child. Gives its exit status, or 128 plus the signal that killed it.
int status_of(pid_t child);

// Forks a child that runs `body` and calls exit(0), and gives its status.
int in_child(void (*body)(void));

// `count` times FILCH_TEST_SCALE, and at least 1.
unsigned rounds(unsigned count);

#endif
