#include <stdlib.h>

#include "tests/host/limits/handovers.h"
#include "tests/support/pools.h"
#include "tests/support/threads.h"

enum { THREADS = 4, ITEMS = 20000 };

static long items[ITEMS];

static void fill_items(void) {
  for (long i = 0; i < ITEMS; i++) items[i] = i;
}

static void expect_items_raised_by(long rise, long count) {
  for (long i = 0; i < count; i++) CHECK(items[i] == i + rise);
}

static void raise_item(void *item) { ++*(long *)item; }

// The deque grows, while other workers steal from it.
static void spawn_from_worker(void *unused) {
  (void)unused;
  for (int i = 1000; i < 2000; i++) {
    items[i] = i;
    CHECK_OK(filch_spawn(NULL, raise_item, &items[i]));
  }
}

static void spawn(void) {
  filch_pool *pool = pool_of(THREADS - 1);
  CHECK_OK(filch_spawn(pool, spawn_from_worker, NULL));
  for (int i = 0; i < 1000; i++) {
    items[i] = i;
    CHECK_OK(filch_spawn(pool, raise_item, &items[i]));
  }
  CHECK_OK(filch_pool_destroy(pool));
  expect_items_raised_by(1, 2000);
}

FILCH_TASK(long *, double_in_company, (long *, box), (atomic_int *, arrivals)) {
  meet(arrivals, THREADS);
  return box_of(2 * unbox(box));
}

// Only the first fork is asked for, and the owner then stops answering.
FILCH_TASK(long, fork_a_row, (long, forks), (atomic_int *, arrivals)) {
  if (forks == 0) return unbox(FILCH_CALL(double_in_company, box_of(0), arrivals));
  FILCH_FORK(other, double_in_company, box_of(forks), arrivals);
  long sum = FILCH_CALL(fork_a_row, forks - 1, arrivals);
  return unbox(FILCH_JOIN(other)) + sum;
}

struct half {
  atomic_int *arrivals;
  long *box;
};

static void double_half(void *arg) {
  struct half *half = arg;
  meet(half->arrivals, 2);
  half->box = box_of(2 * unbox(half->box));
}

static void fork_and_join(filch_pool *pool) {
  atomic_int row = 0, pair = 0;
  CHECK(FILCH_RUN(pool, fork_a_row, THREADS - 1, &row) == 12);
  struct half left = {&pair, box_of(1)}, right = {&pair, box_of(2)};
  filch_join(pool, double_half, &left, double_half, &right);
  CHECK(unbox(left.box) + unbox(right.box) == 6);
}

// Lanes, and the frames that they have grown, pass from one outside thread to the next.
static void visit(void *pool, unsigned index) {
  for (unsigned round = 0; round < 3 + index; round++) {
    CHECK(FILCH_RUN(pool, deep_sum, 500) == 250L * 501);
    CHECK(FILCH_RUN(pool, fib, 14) == 377);
  }
}

// The first piece waits until another thread has begun one.
static void raise_items(size_t begin, size_t end, void *arrivals) {
  meet(arrivals, 2);
  for (size_t i = begin; i < end; i++) items[i]++;
}

static void fold_items(size_t begin, size_t end, void *sum, void *arrivals) {
  meet(arrivals, 2);
  for (size_t i = begin; i < end; i++) *(long *)sum += items[i];
}

static void emit_sums(size_t begin, size_t end, void *sum, void *unused) {
  (void)unused;
  for (size_t i = begin; i < end; i++) items[i] = *(long *)sum += items[i];
}

static void add(void *left, const void *right, void *unused) {
  (void)unused;
  *(long *)left += *(const long *)right;
}

static int compare_scrambled(const void *a, const void *b, void *unused) {
  (void)unused;
  return (int)(*(const long *)a % 1009 - *(const long *)b % 1009);
}

static void loop(filch_pool *pool) {
  const long zero = 0, total = ITEMS / 2L * (ITEMS + 1);
  const filch_reducer adder = {sizeof(long), &zero, fold_items, add};
  atomic_int arrivals[3] = {0};
  long sum = 0;
  fill_items();
  filch_for(pool, 0, ITEMS, raise_items, &arrivals[0]);
  expect_items_raised_by(1, ITEMS);
  CHECK(!filch_reduce(pool, 0, ITEMS, &adder, &arrivals[1], &sum, NULL) && sum == total);
  CHECK(!filch_scan(pool, 0, ITEMS, &adder, emit_sums, &arrivals[2], &sum, NULL) && sum == total);
  filch_sort(pool, items, ITEMS, sizeof items[0], compare_scrambled, NULL);
  for (int i = 1; i < ITEMS; i++) CHECK(compare_scrambled(&items[i - 1], &items[i], NULL) <= 0);
}

static filch_group *group;
static atomic_int group_arrivals;

static int raise_in_group(void *item) {
  meet(&group_arrivals, 2);
  raise_item(item);
  return 0;
}

static int spawn_in_group(void *first) {
  for (long *item = first; item < (long *)first + 200; item++) {
    *item = item - items;
    CHECK_OK(filch_group_spawn(group, raise_in_group, item));
  }
  return 0;
}

static void use_group(filch_pool *pool) {
  group_arrivals = 0;
  CHECK_OK(filch_group_create(pool, NULL, &group));
  CHECK_OK(filch_group_spawn(group, spawn_in_group, &items[200]));
  spawn_in_group(&items[0]);
  CHECK_OK(filch_group_wait(group, NULL));
  expect_items_raised_by(1, 400);
  CHECK_OK(filch_group_destroy(group));
}

void hand_over_in_pools(void) {
  spawn();
  filch_pool *pool = pool_of(THREADS - 1);
  for (int round = 0; round < 2; round++) {
    fork_and_join(pool);
    team_join(team_start(3, visit, pool));
    loop(round ? pool : NULL);
    use_group(pool);
  }
  CHECK_OK(filch_pool_destroy(pool));
  AWAIT(thread_count("filch-reclaim") == 0);
}
