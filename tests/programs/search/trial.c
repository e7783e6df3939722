#include "tests/programs/search/trial.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/engine/interpret.h"
#include "tests/support/check.h"

enum { LOOK_MS = 10 };

static _Noreturn void be_the_child(struct program *program, struct trial trial) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (trial.is_quiet) CHECK(freopen("/dev/null", "w", stderr) != NULL);
  interpret(program);
  _exit(EXIT_SUCCESS);
}

// Counts looks and not time, so that a pause of the whole machine is no hang.
static bool ends(int lifeline, int64_t patience) {
  unsigned long seen = 0;
  for (int64_t idle = 0; idle < patience; idle += LOOK_MS * MILLISECOND) {
    if (poll(&(struct pollfd){.fd = lifeline, .events = POLLIN}, 1, LOOK_MS) > 0) return true;
    unsigned long progress = shared_verdict->progress;
    if (progress != seen) idle = 0;
    seen = progress;
  }
  return false;
}

static void describe_end(struct verdict *verdict, bool has_hung, int status) {
  char *text = verdict->message;
  const size_t room = sizeof verdict->message;
  verdict->fault = has_hung ? FAULT_HANG : FAULT_CRASH;
  if (has_hung && verdict->bytes_kept) {
    verdict->fault = FAULT_MEMORY;
    snprintf(text, room, "%ld bytes stay allocated %s", verdict->bytes_kept,
             verdict->is_finalised ? "after finalising" : "at rest");
  } else if (has_hung && verdict->phases[1] == ENDED) {
    snprintf(text, room, "it returned, but a task, cleanup or destructor never ended");
  } else if (has_hung) {
    snprintf(text, room, "it stopped making progress");
  } else if (WIFSIGNALED(status)) {
    snprintf(text, room, "it died of the signal \"%s\"", strsignal(WTERMSIG(status)));
  } else {
    snprintf(text, room, "it exited with %d", WEXITSTATUS(status));
  }
}

enum fault try_program(struct program *program, struct trial trial, struct verdict *verdict) {
  shared_verdict =
      mmap(NULL, sizeof *verdict, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int lifeline[2];  // closed by the child's end, however that comes
  CHECK(shared_verdict != MAP_FAILED && pipe(lifeline) == 0);
  fflush(stdout);
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) be_the_child(program, trial);
  close(lifeline[1]);

  bool has_hung = !ends(lifeline[0], trial.patience);
  if (has_hung) kill(child, SIGKILL);
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  close(lifeline[0]);
  memcpy(verdict, shared_verdict, sizeof *verdict);
  munmap(shared_verdict, sizeof *verdict);
  if (!verdict->fault && status != 0) describe_end(verdict, has_hung, status);
  return is_ignored[verdict->fault] ? NO_FAULT : verdict->fault;
}
