// The assertions that catch a task which breaks the rules of joining.
#include <criterion/criterion.h>
#include <setjmp.h>
#include <string.h>

#include "tests/support/pools.h"

static jmp_buf caught;
static const char *failed_assertion;

// Stands in for glibc's, which would print the same text and abort.
void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function) {
  (void)file, (void)line, (void)function;
  failed_assertion = assertion;
  longjmp(caught, 1);
}

enum misuse { LEAVE_UNJOINED, JOIN_OLDEST_FIRST, JOIN_TWICE };

FILCH_TASK(long, careless, (enum misuse, misuse)) {
  FILCH_FORK(older, fib, 1);
  FILCH_FORK(newer, fib, 1);
  if (misuse == JOIN_OLDEST_FIRST) return FILCH_JOIN(older);
  long result = FILCH_JOIN(newer);
  return misuse == JOIN_TWICE ? FILCH_JOIN(newer) : result;
}

static void check_caught(enum misuse misuse, const char *first_part, const char *second_part) {
  if (setjmp(caught) == 0) {
    FILCH_RUN(NULL, careless, misuse);
    cr_assert_fail("no assertion failed");
  }
  const char *found = strstr(failed_assertion, first_part);
  cr_assert(found != NULL && strstr(found, second_part) != NULL, "it says: %s", failed_assertion);
}

Test(task_misuse, a_fork_left_unjoined) {
  check_caught(LEAVE_UNJOINED, "careless", "returned with a fork left unjoined");
}

Test(task_misuse, a_join_out_of_order) {
  check_caught(JOIN_OLDEST_FIRST, "fib", "was joined out of order");
}

Test(task_misuse, a_second_join) { check_caught(JOIN_TWICE, "fib", "join each fork once"); }
