#include "runtime/os/futex.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/os/clock.h"

/*
 * Each form of the call has its own layout of a time, whatever time_t is. A 32-bit system may have
 * only the old form or only the new one.
 */
static long call(_Atomic uint32_t *word, int operation, uint32_t value, int64_t deadline) {
  int64_t seconds = deadline / SECONDS, rest = deadline % SECONDS;
  bool is_timed = deadline != FILCH_FOREVER;
  long result;
#ifdef SYS_futex_time64
  const int64_t wide[] = {seconds, rest};
  result = syscall(SYS_futex_time64, word, operation, value, is_timed ? wide : NULL, NULL,
                   FUTEX_BITSET_MATCH_ANY);
  if (result >= 0 || (errno != ENOSYS && errno != EPERM)) return result; /* EPERM: an old filter */
#endif
#ifdef SYS_futex
  const __kernel_long_t until[] = {(__kernel_long_t)seconds, (__kernel_long_t)rest};
  result = syscall(SYS_futex, word, operation, value,
                   is_timed && until[0] == seconds ? until : NULL, NULL, FUTEX_BITSET_MATCH_ANY);
#endif
  return result;
}

/* Returns the error number, and leaves errno as it was. */
static int futex(_Atomic uint32_t *word, int operation, uint32_t value, int64_t deadline) {
  int callers_errno = errno;
  int error = call(word, operation, value, deadline) < 0 ? errno : 0;
  errno = callers_errno;
  return error;
}

bool filch_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline) {
  if (deadline < 0) deadline = 0; /* the kernel calls a negative time invalid, not past */
  /* The bitset form takes an absolute monotonic deadline, which a signal cannot stretch. */
  return futex(word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline) != ETIMEDOUT;
}

void filch_futex_wake(_Atomic uint32_t *word) {
  futex(word, FUTEX_WAKE_PRIVATE, INT_MAX, FILCH_FOREVER);
}

void filch_os_sleep(int64_t duration) {
  _Atomic uint32_t unchanging = 0;
  int64_t deadline = filch_clock_add(filch_clock_now(), duration);
  while (filch_futex_wait(&unchanging, 0, deadline)) {
  }
}
