// The program is always instrumented. The library is too under --config=tsan, and otherwise not.
#include <string.h>
#include <sys/personality.h>

#include "tests/host/child.h"

#define PROGRAM "tests/host/limits/thread_sanitizer"

// Older runtimes cannot cope with the widest address randomisation, so this asks for none.
static void prepare(void) {
#ifdef __SANITIZE_ADDRESS__
  cr_skip_test("ThreadSanitizer cannot be combined with AddressSanitizer");
#endif
  personality(ADDR_NO_RANDOMIZE);
}

TestSuite(shared, .init = prepare);
TestSuite(archive, .init = prepare);

HOST_TEST(hand_overs)

static void expect_one_report(const char *program) {
  struct ending ending = run_child((const char *const[]){program, "a_real_race", NULL});
  const char *report = strstr(ending.output, "WARNING: ThreadSanitizer: data race");
  cr_assert(ending.status != 0 && report && strstr(report, "'unguarded'"), "%s", ending.output);
  cr_assert_null(strstr(report + 1, "WARNING"), "%s", ending.output);
}

Test(shared, a_real_race_is_reported) { expect_one_report(PROGRAM "_shared"); }
Test(archive, a_real_race_is_reported) { expect_one_report(PROGRAM "_static"); }
