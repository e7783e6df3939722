// Generated programs keep every promise.
#include <stdio.h>

#include "tests/programs/launch.h"
#include "tests/support/random.h"

static void expect_all_to_pass(const char *runner, unsigned count) {
  char number[16];
  snprintf(number, sizeof number, "%u", scaled(count));
  struct launch ended = LAUNCH(runner, "--count", number);
  fputs(ended.output, stderr);  // Criterion would cut a long program short
  cr_assert_eq(ended.exit_status, 0);
}

Test(programs, pass_on_the_library_as_it_ships) { expect_all_to_pass(RUNNER, 800); }

Test(programs, pass_with_delays_on_the_virtual_clock) {
  expect_all_to_pass(RUNNER_WITH_DELAYS, 600);
}
