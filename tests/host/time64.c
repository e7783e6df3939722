// Timed waits on a 32-bit system. time64.sh builds it with each size of time_t.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/os/clock.h"
#include "runtime/os/futex.h"
#include "tests/host/scenario.h"

#ifndef SYS_futex_time64  // where it is linted
#define SYS_futex_time64 422
#endif

static _Atomic uint32_t word;

static void *wake_later(void *unused) {
  sleep_for(100 * MILLISECOND);
  word = 1;
  filch_futex_wake(&word);
  return unused;
}

// Nothing wakes it for no reason, so each wait must take just one call.
static void check_waits(void) {
  int64_t deadline = filch_clock_now() + 50 * MILLISECOND;
  CHECK(!filch_futex_wait(&word, 0, deadline) && filch_clock_now() >= deadline);
  pthread_t waker;
  CHECK(pthread_create(&waker, NULL, wake_later, NULL) == 0);
  CHECK(filch_futex_wait(&word, 0, ((int64_t)1 << 32) * SECOND) && word == 1);
}

static void pretend_kernel_lacks(unsigned call) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(steps), steps}) ==
        0);
}

SCENARIO(both_calls) { check_waits(); }

SCENARIO(only_the_old_call) {
  pretend_kernel_lacks(SYS_futex_time64);
  check_waits();
}

SCENARIO(only_the_new_call) {
  pretend_kernel_lacks(SYS_futex);
  check_waits();
}
