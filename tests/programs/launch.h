// Starting a runner from a test. Criterion's processes have threads, so they cannot fork programs.
#ifndef FILCH_TESTS_PROGRAMS_LAUNCH_H
#define FILCH_TESTS_PROGRAMS_LAUNCH_H

#include <criterion/criterion.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUNNER "tests/programs/runner"
#define RUNNER_WITH_DELAYS "tests/programs/runner_with_delays"

struct launch {
  int exit_status;
  char output[16384];  // the start of its stdout. Its stderr is the test's
};

// The runner has its own watchdog, so this waits for as long as it takes.
static inline struct launch launch(const char *const *command) {
  int output = memfd_create("output", MFD_CLOEXEC), status = 0;
  cr_assert(output >= 0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  // The runner links Criterion through the test support, and would take itself for its worker.
  unsetenv("BXFI_MAP");
  pid_t runner = 0;
  int error = posix_spawn(&runner, command[0], &actions, NULL, (char *const *)command, environ);
  posix_spawn_file_actions_destroy(&actions);
  cr_assert(error == 0, "%s could not be started: error %d", command[0], error);
  cr_assert(waitpid(runner, &status, 0) == runner);
  struct launch ended = {.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1};
  cr_assert(pread(output, ended.output, sizeof ended.output - 1, 0) >= 0);
  close(output);
  return ended;
}

#define LAUNCH(...) launch((const char *const[]){__VA_ARGS__, NULL})

#endif
