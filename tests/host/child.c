#include "tests/host/child.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

// Longer than the program's own checks wait, since those can say where it hung.
#define PATIENCE_MS 120000

// The status that skip_scenario gives.
#define SKIPPED 77

static pid_t start(const char *const *command, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child;
  int error =
      posix_spawnp(&child, command[0], &actions, &attributes, (char *const *)command, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  cr_assert(error == 0, "%s could not be started: error %d", command[0], error);
  return child;
}

static bool ends_in_time(pid_t child) {
  const char *setting = getenv("FILCH_TEST_SCALE");
  double scale = setting ? strtod(setting, NULL) : 1;
  struct pollfd watch = {.fd = pidfd_open(child, 0), .events = POLLIN};
  cr_assert(watch.fd >= 0);
  bool ended = poll(&watch, 1, scale > 1 ? (int)(PATIENCE_MS * scale) : PATIENCE_MS) == 1;
  close(watch.fd);
  return ended;
}

struct ending run_child(const char *const *command) {
  int output = memfd_create("output", MFD_CLOEXEC);
  cr_assert(output >= 0);
  pid_t child = start(command, output);
  struct ending ending = {.hung = !ends_in_time(child)};
  kill(-child, SIGKILL);  // before it is reaped, so that the number is still its own
  int status;
  cr_assert(waitpid(child, &status, 0) == child);
  ending.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  cr_assert(pread(output, ending.output, sizeof ending.output - 1, 0) >= 0);
  close(output);
  return ending;
}

void expect_ending(const char *const *command, int status) {
  struct ending ending = run_child(command);
  cr_assert(!ending.hung, "it hung, having printed:\n%s", ending.output);
  if (ending.status == SKIPPED) cr_skip_test("%s", ending.output);
  cr_assert(ending.status == status, "it ended with %d, not %d:\n%s", ending.status, status,
            ending.output);
  cr_assert(ending.output[0] == '\0', "it printed:\n%s", ending.output);
}

void expect_scenario(const char *test_file, const char *linkage, const char *scenario, int status) {
  char program[256];
  int stem = (int)(strlen(test_file) - strlen("test.c"));
  snprintf(program, sizeof program, "%.*s%s", stem, test_file, linkage);
  expect_ending((const char *const[]){program, scenario, NULL}, status);
}
