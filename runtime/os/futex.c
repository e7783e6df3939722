#include "runtime/os/futex.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/os/clock.h"

bool filch_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline) {
  /* The bitset form takes an absolute monotonic deadline, which a signal cannot stretch. */
  struct timespec until = {.tv_sec = deadline / SECONDS, .tv_nsec = deadline % SECONDS};
  int callers_errno = errno;
  bool timed_out =
      syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
              deadline == FILCH_FOREVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY) != 0 &&
      errno == ETIMEDOUT;
  errno = callers_errno;
  return !timed_out;
}

void filch_futex_wake(_Atomic uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
