#include "tests/support/pools.h"

#include <sys/mman.h>

filch_pool *pool_of(unsigned workers) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = workers;
  config.name = WORKER_NAME;
  filch_pool *pool = NULL;
  CHECK_OK(filch_pool_create(&config, &pool));
  return pool;
}

filch_worker_counters pool_counters(const filch_pool *pool) {
  filch_worker_counters sum = FILCH_WORKER_COUNTERS_INIT, one = FILCH_WORKER_COUNTERS_INIT;
  for (unsigned i = 0; filch_pool_worker_counters(pool, i, &one) == FILCH_OK; i++) {
    sum.steals += one.steals;
    sum.sleeps += one.sleeps;
    sum.outside_tasks += one.outside_tasks;
  }
  return sum;
}

struct errand {
  void (*fn)(void *);
  void *arg;
  struct latch done;
};

static void run_errand(void *arg) {
  struct errand *errand = arg;
  errand->fn(errand->arg);
  latch_arrive(&errand->done);
}

void run_on_worker(filch_pool *pool, void (*fn)(void *), void *arg) {
  struct errand errand = {fn, arg, {1}};
  CHECK_OK(filch_spawn(pool, run_errand, &errand));
  latch_wait(&errand.done);
}

void do_nothing(void *unused) { (void)unused; }

long serial_fib(int n) { return n < 2 ? n : serial_fib(n - 1) + serial_fib(n - 2); }

FILCH_TASK_DEFINE(long, fib, (int, n)) {
  if (n < 2) return n;
  FILCH_FORK(left, fib, n - 1);
  long right = FILCH_CALL(fib, n - 2);
  return FILCH_JOIN(left) + right;
}

FILCH_TASK(long, identity, (int, value)) { return value; }

FILCH_TASK_DEFINE(long, deep_sum, (int, depth)) {
  if (depth == 0) return 0;
  FILCH_FORK(own, identity, depth);
  long below = FILCH_CALL(deep_sum, depth - 1);
  return FILCH_JOIN(own) + below;
}

FILCH_TASK_DEFINE(long, wide_sum, (int, count)) {
  // Mapped, so that it neither counts as heap nor fails with it.
  size_t size = (size_t)count * sizeof(FILCH_HANDLE(identity));
  FILCH_HANDLE(identity) *forks =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(forks != MAP_FAILED);
  for (int i = 0; i < count; i++) FILCH_FORK_INTO(forks[i], identity, i);
  long sum = 0;
  for (int i = count - 1; i >= 0; i--) {
    long value = FILCH_JOIN_FROM(forks[i], identity);
    CHECK(value == i);
    sum += value;
  }
  munmap(forks, size);
  return sum;
}

FILCH_TASK_DEFINE(void, meet_in_a_row, (struct latch *, meeting), (int, parties)) {
  if (parties == 1) {
    latch_meet(meeting);
    return;
  }
  FILCH_FORK(other, meet_in_a_row, meeting, 1);
  FILCH_CALL(meet_in_a_row, meeting, parties - 1);
  FILCH_JOIN(other);
}

FILCH_TASK_DEFINE(void, meet_in_a_tree, (struct latch *, meeting), (int, parties)) {
  if (parties == 1) {
    latch_meet(meeting);
    return;
  }
  FILCH_FORK(half, meet_in_a_tree, meeting, parties / 2);
  FILCH_CALL(meet_in_a_tree, meeting, parties - parties / 2);
  FILCH_JOIN(half);
}

void check_threads_meet(filch_pool *pool, int parties) {
  struct latch row = {parties}, tree = {parties};
  FILCH_RUN(pool, meet_in_a_row, &row, parties);
  FILCH_RUN(pool, meet_in_a_tree, &tree, parties);
  CHECK(latch_is_open(&row) && latch_is_open(&tree));
}
