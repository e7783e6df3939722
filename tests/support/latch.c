#include "tests/support/latch.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/check.h"

void latch_arrive(void *latch) {
  atomic_int *count = &((struct latch *)latch)->count;
  int arrivals_due = atomic_fetch_sub(count, 1);
  CHECK(arrivals_due > 0);
  if (arrivals_due == 1) syscall(SYS_futex, count, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void latch_wait(void *latch) {
  atomic_int *count = &((struct latch *)latch)->count;
  int64_t began = now_ns();
  for (int seen; (seen = atomic_load(count)) != 0;) {
    if (now_ns() - began >= HANG_TIME) check_fail(__FILE__, __LINE__, "a latch never opened");
    struct timespec patience = {.tv_sec = HANG_TIME / SECOND};
    syscall(SYS_futex, count, FUTEX_WAIT_PRIVATE, seen, &patience, NULL, 0);
  }
}

void latch_meet(void *latch) {
  latch_arrive(latch);
  latch_wait(latch);
}

bool latch_is_open(const struct latch *latch) { return atomic_load(&latch->count) == 0; }
