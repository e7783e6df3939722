#include "tests/support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void check_fail(const char *file, int line, const char *what) {
  fprintf(stderr, "%s:%d: check failed: %s\n", file, line, what);
  abort();
}

void await_more(int64_t began, const char *file, int line, const char *what) {
  int64_t waited = now_ns() - began;
  if (waited > HANG_TIME) check_fail(file, line, what);
  // Yielding instead would cost a whole time slice on a loaded machine.
  if (waited > 50 * MICROSECOND) sleep_for(waited / 16);
}

int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_for(int64_t duration) {
  struct timespec left = {.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};
  while (nanosleep(&left, &left) != 0) {
  }
}

void spin_for(int64_t duration) {
  for (int64_t end = now_ns() + duration; now_ns() < end;) {
  }
}
