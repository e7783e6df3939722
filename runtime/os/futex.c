#include "runtime/os/futex.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <sched.h>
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
  struct timespec until = {.tv_sec = deadline / SECONDS, .tv_nsec = deadline % SECONDS};
  int error =
      futex(word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == FILCH_FOREVER ? NULL : &until);
  int waker_cpu = error ? 0 : LOAD(waker_cpu_of(word), RELAXED);
  was_woken_locally = waker_cpu && waker_cpu == own_cpu();
  return error != ETIMEDOUT;
}

void filch_futex_wake(_Atomic uint32_t *word) {
  STORE(waker_cpu_of(word), own_cpu(), RELAXED);
  futex(word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
}

void filch_os_sleep(int64_t duration) {
  _Atomic uint32_t unchanging = 0;
  int64_t deadline = filch_clock_add(filch_clock_now(), duration);
  while (filch_futex_wait(&unchanging, 0, deadline)) {
  }
}
