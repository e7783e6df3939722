// The runner finds a planted fault of each kind, and shrinks the program to the nodes that it
// needs.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/programs/launch.h"

// None of these starts a thread of the library's, so only the planted fault can fail.
#define FEATURES "--only", "sequence,nothing,mode,thread,blocking,planted"

static void expect_in(const struct launch *ended, const char *text) {
  cr_assert(strstr(ended->output, text), "no \"%s\" in:\n%s", text, ended->output);
}

static struct launch expect_to_find(const char *fault) {
  setenv("FILCH_PLANTED_FAULT", fault, true);
  // Only a fault that the watchdog finds has to wait this long.
  bool is_by_watchdog = strcmp(fault, "hang") == 0 || strcmp(fault, "memory") == 0;
  struct launch ended = LAUNCH(RUNNER, FEATURES, "--patience", is_by_watchdog ? "500" : "20000");
  cr_assert_eq(ended.exit_status, 1, "%s", ended.output);
  char verdict[32];
  snprintf(verdict, sizeof verdict, "fails: %s\n", fault);
  expect_in(&ended, verdict);
  expect_in(&ended, " nodes to 3: ");
  expect_in(&ended, "#1   mode (downward)");
  expect_in(&ended, "#2     planted");
  return ended;
}

Test(checker, finds_a_hang) { expect_to_find("hang"); }

Test(checker, finds_a_crash) { expect_to_find("crash"); }

Test(checker, finds_work_that_is_left_out) { expect_to_find("result"); }

Test(checker, finds_work_that_runs_twice) { expect_to_find("once"); }

Test(checker, finds_a_flag_that_is_not_seen) { expect_to_find("flag"); }

Test(checker, finds_a_stop_that_is_not_seen) { expect_to_find("group"); }

Test(checker, finds_a_wrong_floating_point_mode) { expect_to_find("mode"); }

Test(checker, finds_unrelated_work_under_a_lock) { expect_to_find("stranger"); }

Test(checker, finds_a_leak_of_one_byte) { expect_to_find("memory"); }

Test(checker, finds_nothing_where_nothing_is_planted) {
  struct launch ended = LAUNCH(RUNNER, FEATURES, "--count", "50");
  cr_assert_eq(ended.exit_status, 0, "%s", ended.output);
  expect_in(&ended, "0 of 50 programs failed");
}

Test(checker, replays_a_failure_from_its_seed) {
  struct launch first = expect_to_find("once");
  char seed[32];
  cr_assert_eq(sscanf(first.output, "Program %31s", seed), 1);
  struct launch again = LAUNCH(RUNNER, FEATURES, "--program", seed);
  *strstr(first.output, "To replay") = '\0';
  expect_in(&again, first.output);
}
