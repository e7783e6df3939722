// The entry point of every test: Criterion's runner, connected to Bazel's report and filter.
#include <criterion/criterion.h>
#include <criterion/options.h>
#include <criterion/output.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  struct criterion_test_set *tests = criterion_initialize();
  if (tests->tests == 0) {
    fputs("This program contains no tests.\n", stderr);
    return EXIT_FAILURE;
  }
  bool passed = true;
  if (criterion_handle_args(argc, argv, true)) {
    const char *report = getenv("XML_OUTPUT_FILE");
    if (report != NULL) criterion_add_output("xml", report);
    const char *filter = getenv("TESTBRIDGE_TEST_ONLY");
    if (filter != NULL) criterion_options.pattern = filter;
    // Bazel already runs test programs side by side, and each test starts threads of its own.
    if (criterion_options.jobs == 0) criterion_options.jobs = 1;
    passed = criterion_run_all_tests(tests);
  }
  criterion_finalize(tests);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
