// The macros, filch_join and filch_spawn inside each other, across threads and across pools.
#include <criterion/criterion.h>

#include "tests/support/pools.h"
#include "tests/support/threads.h"

// Each level of the recursion takes the next way in, and the next pool.
static filch_pool *pools[2];

struct call {
  int n;
  long result;
};

static void mixed_fib(void *arg);

FILCH_TASK(long, mixed_task, (int, n)) {
  struct call call = {n, 0};
  mixed_fib(&call);
  return call.result;
}

FILCH_TASK(long, by_macros, (int, n)) {
  FILCH_FORK(left, mixed_task, n - 1);
  long right = FILCH_CALL(mixed_task, n - 2);
  return FILCH_JOIN(left) + right;
}

static void mixed_fib(void *arg) {
  struct call *call = arg;
  filch_pool *pool = pools[call->n / 3 % 2];
  if (call->n < 6) {
    call->result = FILCH_RUN(NULL, fib, call->n);
  } else if (call->n % 2 == 0) {
    call->result = FILCH_RUN(pool, by_macros, call->n);
  } else {
    struct call left = {call->n - 1, 0}, right = {call->n - 2, 0};
    filch_join(pool, mixed_fib, &left, mixed_fib, &right);
    call->result = left.result + right.result;
  }
}

static void check_mixed_fib(void *unused) {
  (void)unused;
  struct call call = {23, 0};
  mixed_fib(&call);
  CHECK(call.result == serial_fib(23));
}

static void destroy_pools(void) {
  CHECK_OK(filch_pool_destroy(pools[0]));
  if (pools[1] != pools[0]) CHECK_OK(filch_pool_destroy(pools[1]));
}

static void use_one_pool(void) { pools[0] = pools[1] = pool_of(3); }

static void use_two_pools(void) {
  pools[0] = pool_of(1);
  pools[1] = pool_of(2);
}

TestSuite(one_pool, .init = use_one_pool, .fini = destroy_pools);
TestSuite(two_pools, .init = use_two_pools, .fini = destroy_pools);

Test(one_pool, macros_and_joins_nest_from_outside) { check_mixed_fib(NULL); }

Test(one_pool, macros_and_joins_nest_in_a_spawned_task) {
  run_on_worker(pools[0], check_mixed_fib, NULL);
}

static void call_from_outside(void *start, unsigned index) {
  (void)index;
  latch_meet(start);
  check_mixed_fib(NULL);
}

// More than one word of the pool's flags can stand for.
enum { CROWD = 80 };

Test(one_pool, many_outside_threads_run_jobs_at_once) {
  struct latch start = {12};
  team_join(team_start(12, call_from_outside, &start));
}

static void crowd_in(void *meeting, unsigned index) {
  FILCH_RUN(pools[0], meet_in_a_row, meeting, index == 0 ? 4 : 1);
}

Test(one_pool, every_outside_thread_runs_its_own_job) {
  struct latch meeting = {CROWD + 3};
  team_join(team_start(CROWD, crowd_in, &meeting));
  check_threads_meet(pools[0], 4);
}

static void spawn_arrival(void *done) { CHECK_OK(filch_spawn(NULL, latch_arrive, done)); }

static void join_spawners(void *done) {
  filch_join(NULL, spawn_arrival, done, spawn_arrival, done);
}

FILCH_TASK(void, spawn_at_leaves, (int, depth), (struct latch *, done)) {
  if (depth == 0) {
    CHECK_OK(filch_spawn(NULL, join_spawners, done));
    return;
  }
  FILCH_FORK(half, spawn_at_leaves, depth - 1, done);
  FILCH_CALL(spawn_at_leaves, depth - 1, done);
  FILCH_JOIN(half);
}

Test(one_pool, forks_spawn_tasks_that_join_and_spawn) {
  struct latch done = {2 << 12};
  FILCH_RUN(pools[0], spawn_at_leaves, 12, &done);
  latch_wait(&done);
  cr_assert_eq(thread_count("filch-com"), 0, "NULL meant the task's own pool");
}

Test(two_pools, jobs_go_from_pool_to_pool_and_back) {
  check_mixed_fib(NULL);
  run_on_worker(pools[0], check_mixed_fib, NULL);
  struct latch start = {4};
  team_join(team_start(4, call_from_outside, &start));
}

// The pools differ in size, which tells them apart.
FILCH_TASK(void, alternate, (unsigned, which), (int, hops)) {
  CHECK(filch_pool_workers(NULL) == which + 1);
  check_threads_meet(NULL, (int)which + 2);
  if (hops > 0) FILCH_RUN(pools[!which], alternate, !which, hops - 1);
  CHECK(filch_pool_workers(NULL) == which + 1);
}

Test(two_pools, null_means_the_innermost_pool_whose_workers_all_help) {
  FILCH_RUN(pools[0], alternate, 0, 5);
}

static void meet_in_the_other_pool(void *meeting) {
  FILCH_RUN(pools[1], meet_in_a_row, meeting, 3);
}

Test(two_pools, a_fork_is_shared_while_its_owner_is_in_another_pool) {
  struct latch meeting = {4};
  filch_join(pools[0], meet_in_the_other_pool, &meeting, latch_meet, &meeting);
  cr_assert(latch_is_open(&meeting));
}

static void spawn_into_the_other_pool(void *done) {
  CHECK_OK(filch_spawn(pools[1], latch_arrive, done));
  latch_wait(done);
}

Test(two_pools, a_task_spawns_into_another_pool) {
  struct latch done = {1};
  run_on_worker(pools[0], spawn_into_the_other_pool, &done);
  cr_assert_eq(pool_counters(pools[1]).outside_tasks, 1);
}
