/* Runs a command as a strict container would: with membarrier refused. */
#include <err.h>
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc < 2) errx(2, "expected COMMAND [ARGUMENT...]");
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  if (!filter || seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(membarrier), 0) != 0 ||
      seccomp_load(filter) != 0) {
    errx(1, "could not install a seccomp filter");
  }
  execvp(argv[1], argv + 1);
  err(127, "%s", argv[1]);
}
