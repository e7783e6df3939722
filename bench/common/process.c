#include "bench/common/process.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become(char *const argv[], int channel) {
  /* A stopped child would not notice that the driver has gone. */
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(channel, STDIN_FILENO);
  dup2(channel, STDOUT_FILENO);
  execv(argv[0], argv);
  warn("%s", argv[0]);
  _exit(1);
}

process process_start(char *const argv[]) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) err(1, "socketpair");
  process child = {.pid = fork()};
  if (child.pid < 0) err(1, "fork");
  if (child.pid == 0) become(argv, ends[1]);
  close(ends[1]);
  child.replies = fdopen(ends[0], "r");
  if (!child.replies) err(1, "fdopen");
  return child;
}

void process_request(process *child, int runs) {
  char line[16];
  int length = snprintf(line, sizeof line, "%d\n", runs);
  kill(child->pid, SIGCONT);
  /* If the child has died, the next read says so. */
  send(fileno(child->replies), line, (size_t)length, MSG_NOSIGNAL);
}

json_t *process_read(process *child, double timeout_seconds) {
  long microseconds = (long)(timeout_seconds * 1e6);
  struct timeval timeout = {microseconds / 1000000, microseconds % 1000000};
  setsockopt(fileno(child->replies), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);

  char line[1024];
  do {
    clearerr(child->replies);
    errno = 0;
    if (fgets(line, sizeof line, child->replies)) return json_loads(line, 0, NULL);
  } while (errno == EINTR);
  child->timed_out = errno == EAGAIN;
  return NULL;
}

void process_pause(process *child) {
  siginfo_t change;
  kill(child->pid, SIGSTOP);
  waitid(P_PID, (id_t)child->pid, &change, WSTOPPED | WEXITED | WNOWAIT);
}

void process_end(process *child) {
  if (!child->replies) return;
  kill(child->pid, SIGKILL);
  waitpid(child->pid, NULL, 0);
  (void)fclose(child->replies);
  child->replies = NULL;
}
