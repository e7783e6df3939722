#include "tests/host/scenario.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/random.h"

static struct {
  const char *name;
  void (*run)(void);
} scenarios[64];
static size_t scenario_count;

void scenario_enrol(const char *name, void (*run)(void)) {
  CHECK(scenario_count < LENGTH(scenarios));
  scenarios[scenario_count].name = name;
  scenarios[scenario_count++].run = run;
}

void skip_scenario(const char *why) {
  fputs(why, stderr);
  _exit(77);
}

int status_of(pid_t child) {
  CHECK(child > 0);
  int status;
  while (waitpid(child, &status, 0) != child) CHECK(errno == EINTR);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int in_child(void (*body)(void)) {
  pid_t child = fork();
  if (child != 0) return status_of(child);
  body();
  exit(0);
}

unsigned rounds(unsigned count) { return scaled(count); }

int main(int argc, char **argv) {
  for (size_t i = 0; argc == 2 && i < scenario_count; i++) {
    if (strcmp(argv[1], scenarios[i].name) != 0) continue;
    scenarios[i].run();
    return 0;
  }
  fputs("Name one of these scenarios:\n", stderr);
  for (size_t i = 0; i < scenario_count; i++) fprintf(stderr, "  %s\n", scenarios[i].name);
  return 2;
}
