// The test's side of a host test: running a program, and judging how it ended.
#ifndef FILCH_TESTS_HOST_CHILD_H
#define FILCH_TESTS_HOST_CHILD_H

#include <criterion/criterion.h>

struct ending {
  int status;          // its exit status, or 128 plus the signal that killed it
  bool hung;           // it had to be killed
  char output[16384];  // the start of what it wrote to stdout and stderr
};

// Runs a NULL-terminated command in a process group of its own, and leaves none of that behind.
struct ending run_child(const char *const *command);

// Fails the test unless the command ends by itself with `status`, having printed nothing.
void expect_ending(const char *const *command, int status);

// The same for a scenario of the program that goes with `test_file`, which is NAME_test.c.
void expect_scenario(const char *test_file, const char *linkage, const char *scenario, int status);

// A test with each library.
#define HOST_TEST_ENDING(scenario, status)                                           \
  Test(shared, scenario) { expect_scenario(__FILE__, "shared", #scenario, status); } \
  Test(archive, scenario) { expect_scenario(__FILE__, "static", #scenario, status); }

#define HOST_TEST(scenario) HOST_TEST_ENDING(scenario, 0)

#endif
