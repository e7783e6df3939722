// Every form that a task can take. Each runs once with its fork stolen and once on its own.
#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/pools.h"

static filch_pool *pool;

static void start_pool(void) { pool = pool_of(3); }
static void stop_pool(void) { CHECK_OK(filch_pool_destroy(pool)); }

TestSuite(task, .init = start_pool, .fini = stop_pool);

// A fork that calls begin() is stolen for certain, since its owner waits until it has begun.
static struct latch *theft;

static void begin(void) {
  if (theft != NULL) latch_arrive(theft);
}

static void await_theft(void) {
  if (theft != NULL) latch_wait(theft);
}

static void stolen_and_not(void (*check)(void)) {
  check();
  struct latch begun = {1};
  theft = &begun;
  check();
  theft = NULL;
}

// Defines `task`_forked, which runs `task` as a fork, on the arguments given.
#define FORKING(type, task, ...)                   \
  FILCH_TASK(type, task##_forked, (int, unused)) { \
    (void)unused;                                  \
    FILCH_FORK(child, task, __VA_ARGS__);          \
    await_theft();                                 \
    return FILCH_JOIN(child);                      \
  }

FILCH_TASK(void, store, (int *, place), (int, value)) {
  begin();
  *place = value;
}

FILCH_TASK(void, store_forked, (int *, place)) {
  FILCH_FORK(child, store, place, 7);
  await_theft();
  FILCH_JOIN(child);
}

static void check_void(void) {
  int place = 0;
  FILCH_RUN(pool, store_forked, &place);
  cr_assert_eq(place, 7);
}

Test(task, may_return_nothing) { stolen_and_not(check_void); }

static char text[] = "pointer";

FILCH_TASK(void *, advance, (void *, start), (size_t, bytes)) {
  begin();
  return (char *)start + bytes;
}
FORKING(void *, advance, text, 3)

static void check_pointer(void) { cr_assert_eq(FILCH_RUN(pool, advance_forked, 0), text + 3); }

Test(task, may_return_a_void_pointer) { stolen_and_not(check_pointer); }

struct full_frame {
  unsigned char bytes[FILCH_FRAME_BYTES];
};

static struct full_frame counting(int first, int step) {
  struct full_frame result;
  for (int i = 0; i < FILCH_FRAME_BYTES; i++) result.bytes[i] = (unsigned char)(first + i * step);
  return result;
}

FILCH_TASK(struct full_frame, reverse, (struct full_frame, given)) {
  begin();
  struct full_frame result;
  for (int i = 0; i < FILCH_FRAME_BYTES; i++) {
    result.bytes[i] = given.bytes[FILCH_FRAME_BYTES - 1 - i];
  }
  return result;
}
FORKING(struct full_frame, reverse, counting(1, 1))

static void check_struct(void) {
  struct full_frame got = FILCH_RUN(pool, reverse_forked, 0);
  struct full_frame expected = counting(FILCH_FRAME_BYTES, -1);
  cr_assert_arr_eq(got.bytes, expected.bytes, FILCH_FRAME_BYTES);
}

Test(task, may_take_and_return_a_struct_that_fills_the_frame) { stolen_and_not(check_struct); }

FILCH_TASK(double, digits, (char, a), (double, b), (short, c), (long double, d), (bool, e),
           (unsigned long long, f), (float, g), (const char *, h)) {
  begin();
  return a * 1e7 + b * 1e6 + c * 1e5 + (double)d * 1e4 + e * 1e3 + (double)f * 1e2 + g * 1e1 +
         (double)strlen(h);
}
FORKING(double, digits, 8, 7.0, 6, 5.0L, true, 4, 3.0F, "ab")

static void check_eight(void) { cr_assert_eq(FILCH_RUN(pool, digits_forked, 0), 87651432.0); }

Test(task, may_take_eight_arguments_of_mixed_alignment) { stolen_and_not(check_eight); }

FILCH_TASK(const char *, skip, (const char *const, start), (const int, count)) {
  begin();
  return start + count;
}
FORKING(const char *, skip, text, 5)

static void check_const(void) { cr_assert_str_eq(FILCH_RUN(pool, skip_forked, 0), "er"); }

Test(task, may_take_const_arguments) { stolen_and_not(check_const); }

Test(task, may_be_defined_in_another_file) {
  for (int n = 0; n <= 27; n++) cr_assert_eq(FILCH_RUN(pool, fib, n), serial_fib(n));
}

// Between them they count the leaves of a tree whose levels branch two and three ways by turns.
FILCH_TASK_DECLARE(long, branch_in_three, (int, levels));

FILCH_TASK(long, branch_in_two, (int, levels)) {
  if (levels == 0) return 1;
  FILCH_FORK(left, branch_in_three, levels - 1);
  long right = FILCH_CALL(branch_in_three, levels - 1);
  return FILCH_JOIN(left) + right;
}

FILCH_TASK_DEFINE(long, branch_in_three, (int, levels)) {
  FILCH_FORK(left, branch_in_two, levels - 1);
  FILCH_FORK(middle, branch_in_two, levels - 1);
  long leaves = FILCH_CALL(branch_in_two, levels - 1);
  leaves += FILCH_JOIN(middle);
  return leaves + FILCH_JOIN(left);
}

Test(task, may_be_mutually_recursive) {
  cr_assert_eq(FILCH_RUN(pool, branch_in_two, 14), 6L * 6 * 6 * 6 * 6 * 6 * 6);
}

FILCH_TASK(long, fork_counting, (int *, evaluations)) {
  FILCH_FORK(child, fib, ++*evaluations);
  long called = FILCH_CALL(fib, ++*evaluations);
  return FILCH_JOIN(child) + called;
}

Test(task, evaluates_each_argument_once) {
  int evaluations[] = {0, 0}, *next = evaluations;
  cr_assert_eq(FILCH_RUN(pool, fork_counting, next++), 2);
  cr_assert_eq(evaluations[0], 2);
  cr_assert_eq(next, evaluations + 1);
}

FILCH_TASK(void, meet_after_a_join, (struct latch *, meeting)) {
  FILCH_FORK(parties, fib, 4);
  FILCH_CALL(meet_in_a_row, meeting, (int)FILCH_JOIN(parties));
}

Test(task, may_join_within_the_arguments_of_a_call) {
  struct latch meeting = {3};
  FILCH_RUN(pool, meet_after_a_join, &meeting);
  cr_assert(latch_is_open(&meeting));
}

FILCH_TASK(long, fib_of_fib, (int, n)) {
  FILCH_FORK(inner, fib, n);
  FILCH_FORK(outer, fib, (int)FILCH_JOIN(inner));
  return FILCH_JOIN(outer);
}

Test(task, may_join_within_the_arguments_of_a_fork) {
  cr_assert_eq(FILCH_RUN(pool, fib_of_fib, 8), serial_fib(21));
}

Test(task, may_fork_in_a_loop_by_the_hundred_thousand) {
  const long count = 300000;
  cr_assert_eq(FILCH_RUN(pool, wide_sum, count), count * (count - 1) / 2);
}

// The stack of frames grows in chunks, so some of these depths end right at a chunk's edge.
Test(task, may_fork_to_any_depth) {
  for (long depth = 0; depth < 5000; depth += depth < 800 ? 1 : 500) {
    cr_assert_eq(FILCH_RUN(pool, deep_sum, (int)depth), depth * (depth + 1) / 2);
  }
}

FILCH_TASK(void, meet_at_depth, (int, depth)) {
  if (depth == 0) {
    check_threads_meet(NULL, 4);
    return;
  }
  FILCH_FORK(filler, fib, 1);
  FILCH_CALL(meet_at_depth, depth - 1);
  CHECK(FILCH_JOIN(filler) == 1);
}

Test(task, shares_its_forks_at_any_depth) {
  for (int depth = 0; depth < 200; depth++) FILCH_RUN(pool, meet_at_depth, depth);
  cr_assert_geq(pool_counters(pool).steals, 200UL * 3);
}

static struct latch both_running = {2};

FILCH_TASK(int, meet_without_arguments) {
  latch_meet(&both_running);
  return 21;
}

FILCH_TASK(int, fork_without_arguments) {
  FILCH_FORK(stolen, meet_without_arguments);
  int own = FILCH_CALL(meet_without_arguments);
  return FILCH_JOIN(stolen) + own;
}

Test(task, may_have_no_arguments) { cr_assert_eq(FILCH_RUN(pool, fork_without_arguments), 42); }
