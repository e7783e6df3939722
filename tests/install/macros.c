// Every form of task, in code that is both C11 and C++17. It exits with 0 if each answer is right.
#include <filch/filch.h>

typedef struct range {
  long begin, end;
} range;

FILCH_TASK(range, widen, (range, span), (char, a), (short, b), (int, c), (long, d), (float, e),
           (double, f), (const long *, g)) {
  span.end += a + b + c + d + (long)e + (long)f + *g;
  return span;
}

FILCH_TASK_DECLARE(long, count_leaves, (int, depth));

FILCH_TASK_DEFINE(long, count_leaves, (int, depth)) {
  if (depth == 0) return 1;
  FILCH_HANDLE(count_leaves) children[3];
  for (int i = 0; i < 3; i++) FILCH_FORK_INTO(children[i], count_leaves, depth - 1);
  long leaves = 0;
  for (int i = 2; i >= 0; i--) leaves += FILCH_JOIN_FROM(children[i], count_leaves);
  return leaves;
}

FILCH_TASK(void, fill, (int *, cells), (int, count)) {
  if (count == 1) {
    *cells = 1;
    return;
  }
  FILCH_FORK(left, fill, cells, count / 2);
  FILCH_CALL(fill, cells + count / 2, count - count / 2);
  FILCH_JOIN(left);
}

FILCH_TASK(int, seven) { return 7; }

FILCH_TASK_DECLARE(void, idle);
FILCH_TASK_DEFINE(void, idle) {}

FILCH_TASK(int, three_sevens) {
  FILCH_HANDLE(seven) first;
  FILCH_FORK_INTO(first, seven);
  FILCH_FORK(second, seven);
  FILCH_FORK(nothing, idle);
  int sum = FILCH_CALL(seven);
  FILCH_JOIN(nothing);
  sum += FILCH_JOIN(second);
  return sum + FILCH_JOIN_FROM(first, seven);
}

int main(void) {
  if (FILCH_RUN(NULL, three_sevens) != 21) return 1;
  static int cells[1000];
  FILCH_RUN(NULL, fill, cells, 1000);
  int filled = 0;
  for (int i = 0; i < 1000; i++) filled += cells[i];

  const long seven = 7;
  range empty = {0, 0};
  range wide = FILCH_RUN(NULL, widen, empty, 1, 2, 3, 4, 5, 6, &seven);
  return filled == 1000 && wide.end == 28 && FILCH_RUN(NULL, count_leaves, 10) == 59049 ? 0 : 1;
}
