// A user's program, built against the installed library.
#include <filch/filch.h>
#include <stdio.h>

FILCH_TASK(long, fib, (int, n)) {
  if (n < 2) return n;
  FILCH_FORK(left, fib, n - 1);
  long right = FILCH_CALL(fib, n - 2);
  return FILCH_JOIN(left) + right;
}

int main(void) {
  printf("%ld\n", FILCH_RUN(NULL, fib, 30));
  return 0;
}
