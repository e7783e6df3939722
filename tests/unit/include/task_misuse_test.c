// The assertions that catch a task which breaks the rules of joining.
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/pools.h"

enum { CAUGHT = 42 };

static const char *expected_task, *expected_fault;

// Stands in for glibc's, which would print the same text and abort.
void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function) {
  (void)file, (void)line, (void)function;
  const char *found = strstr(assertion, expected_task);
  if (found && strstr(found, expected_fault)) _exit(CAUGHT);
  (void)fprintf(stderr, "it says: %s\n", assertion);
  _exit(1);
}

enum misuse { LEAVE_UNJOINED, JOIN_OLDEST_FIRST, JOIN_TWICE };

FILCH_TASK(long, careless, (enum misuse, misuse)) {
  FILCH_FORK(older, fib, 1);
  FILCH_FORK(newer, fib, 1);
  if (misuse == JOIN_OLDEST_FIRST) return FILCH_JOIN(older);
  long result = FILCH_JOIN(newer);
  return misuse == JOIN_TWICE ? FILCH_JOIN(newer) : result;
}

static void check_caught(enum misuse misuse, const char *task, const char *fault) {
  expected_task = task;
  expected_fault = fault;
  FILCH_RUN(NULL, careless, misuse);
  cr_assert_fail("no assertion failed");
}

Test(task_misuse, a_fork_left_unjoined, .exit_code = CAUGHT) {
  check_caught(LEAVE_UNJOINED, "careless", "returned with a fork left unjoined");
}

Test(task_misuse, a_join_out_of_order, .exit_code = CAUGHT) {
  check_caught(JOIN_OLDEST_FIRST, "fib", "was joined out of order");
}

Test(task_misuse, a_second_join, .exit_code = CAUGHT) {
  check_caught(JOIN_TWICE, "fib", "join each fork once");
}
