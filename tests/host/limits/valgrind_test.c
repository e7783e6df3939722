// Memory that is still reachable counts as a leak here.
#include "tests/host/child.h"

#define UNDER_VALGRIND(linkage, scenario)                                                 \
  (const char *const[]) {                                                                 \
    "valgrind", "--quiet", "--fair-sched=yes", "--error-exitcode=9", "--leak-check=full", \
        "--show-leak-kinds=all", "--errors-for-leak-kinds=all", "--read-inline-info=no",  \
        ("tests/host/limits/valgrind" linkage), scenario, NULL                            \
  }

Test(shared, nothing_is_wrong_or_left_after_finalising) {
  expect_ending(UNDER_VALGRIND("_shared", "hand_overs"), 0);
}

Test(archive, nothing_is_wrong_or_left_after_finalising) {
  expect_ending(UNDER_VALGRIND("_static", "hand_overs"), 0);
}

Test(archive, a_real_leak_is_reported) {
  cr_assert_eq(run_child(UNDER_VALGRIND("_static", "a_pool_that_is_never_destroyed")).status, 9);
}
