#include "runtime/os/futex.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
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

/* The CPU of the last waker, plus one, for each hash of an address. It is only a hint. */
static _Atomic int waker_cpus[256];
static FILCH_THREAD_LOCAL bool was_woken_locally;

static _Atomic int *waker_cpu_of(const _Atomic uint32_t *word) {
  return &waker_cpus[(uint64_t)(uintptr_t)word * 0x9e3779b97f4a7c15U >> 56];
}

/* 0 if the kernel will not say. */
static int own_cpu(void) {
  int callers_errno = errno, cpu = sched_getcpu();
  errno = callers_errno;
  return cpu + 1;
}

bool filch_futex_was_woken_locally(void) {
  bool was = was_woken_locally;
  was_woken_locally = false;
  return was;
}

bool filch_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline) {
  if (deadline < 0) deadline = 0; /* the kernel calls a negative time invalid, not past */
  /* The bitset form takes an absolute monotonic deadline, which a signal cannot stretch. */
  int error = futex(word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline);
  int waker_cpu = error ? 0 : LOAD(waker_cpu_of(word), RELAXED);
  was_woken_locally = waker_cpu && waker_cpu == own_cpu();
  return error != ETIMEDOUT;
}

void filch_futex_wake(_Atomic uint32_t *word) {
  STORE(waker_cpu_of(word), own_cpu(), RELAXED);
  futex(word, FUTEX_WAKE_PRIVATE, INT_MAX, FILCH_FOREVER);
}

void filch_os_sleep(int64_t duration) {
  _Atomic uint32_t unchanging = 0;
  int64_t deadline = filch_clock_add(filch_clock_now(), duration);
  while (filch_futex_wait(&unchanging, 0, deadline)) {
  }
}
