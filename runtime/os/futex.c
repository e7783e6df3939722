#include "runtime/os/futex.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/os/clock.h"

/* Returns the error number, and leaves errno as it was. */
static int futex(_Atomic uint32_t *word, int operation, uint32_t value,
                 const struct timespec *until) {
  int callers_errno = errno;
  bool failed = syscall(SYS_futex, word, operation, value, until, NULL, FUTEX_BITSET_MATCH_ANY) < 0;
  int error = failed ? errno : 0;
  errno = callers_errno;
  return error;
}

bool filch_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline) {
  if (deadline < 0) deadline = 0; /* the kernel calls a negative time invalid, not past */
  /* The bitset form takes an absolute monotonic deadline, which a signal cannot stretch. */
  struct timespec until = {.tv_sec = deadline / SECONDS, .tv_nsec = deadline % SECONDS};
  return futex(word, FUTEX_WAIT_BITSET_PRIVATE, expected,
               deadline == FILCH_FOREVER ? NULL : &until) != ETIMEDOUT;
}

void filch_futex_wake(_Atomic uint32_t *word) { futex(word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL); }

void filch_os_sleep(int64_t duration) {
  _Atomic uint32_t unchanging = 0;
  int64_t deadline = filch_clock_add(filch_clock_now(), duration);
  while (filch_futex_wait(&unchanging, 0, deadline)) {
  }
}
