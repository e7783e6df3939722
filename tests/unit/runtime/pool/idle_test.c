// An idle pool does not run at all, and its counters say what it has done.
#include <criterion/criterion.h>

#include "tests/support/pools.h"
#include "tests/support/threads.h"

static filch_pool *pool;
static struct latch started = {1}, may_finish = {1};

static void start_pool(void) { pool = pool_of(8); }
static void destroy_pool(void) { CHECK_OK(filch_pool_destroy(pool)); }

TestSuite(idle, .init = start_pool, .fini = destroy_pool);

static unsigned long switches(void) {
  return context_switches(WORKER_NAME) + context_switches("team");
}

// A thread that spins is never asleep, and one that polls makes context switches.
static void check_nothing_runs(void) {
  await_asleep("team");
  await_asleep(WORKER_NAME);
  unsigned long before = switches();
  sleep_for(300 * MILLISECOND);
  cr_assert_eq(switches(), before);
}

static void block(void *unused) {
  (void)unused;
  latch_arrive(&started);
  latch_wait(&may_finish);
}

Test(idle, nothing_runs_once_the_work_is_done) {
  check_threads_meet(pool, 9);
  cr_assert_eq(FILCH_RUN(pool, fib, 20), serial_fib(20));
  run_on_worker(pool, do_nothing, NULL);
  check_nothing_runs();
}

Test(idle, nothing_runs_beside_a_blocked_task) {
  CHECK_OK(filch_spawn(pool, block, NULL));
  latch_wait(&started);
  check_nothing_runs();
  latch_arrive(&may_finish);
}

static void join_blocked_thief(void *unused) {
  filch_join(pool, latch_wait, &started, block, unused);
}

Test(idle, a_worker_sleeps_while_it_joins_a_blocked_thief) {
  CHECK_OK(filch_spawn(pool, join_blocked_thief, NULL));
  latch_wait(&started);
  check_nothing_runs();
  latch_arrive(&may_finish);
}

static void join_from_outside(void *unused, unsigned index) {
  (void)index;
  join_blocked_thief(unused);
}

Test(idle, an_outside_thread_sleeps_while_it_joins_a_blocked_thief) {
  struct team *joiner = team_start(1, join_from_outside, NULL);
  latch_wait(&started);
  check_nothing_runs();
  latch_arrive(&may_finish);
  team_join(joiner);
}

Test(idle, a_trickle_wakes_the_same_one_worker_for_each_task) {
  enum { TASKS = 50 };
  await_asleep(WORKER_NAME);
  uint64_t sleeps_before = pool_counters(pool).sleeps;
  for (int i = 0; i < TASKS; i++) {
    run_on_worker(pool, do_nothing, NULL);
    await_asleep(WORKER_NAME);
  }
  cr_assert_eq(pool_counters(pool).sleeps - sleeps_before, TASKS);
  filch_worker_counters first = FILCH_WORKER_COUNTERS_INIT;
  CHECK_OK(filch_pool_worker_counters(pool, 0, &first));
  cr_assert_eq(first.outside_tasks, TASKS);
}

static void spawn_and_wait(void *child) {
  CHECK_OK(filch_spawn(NULL, latch_arrive, child));
  latch_wait(child);
}

Test(idle, counters_tell_steals_from_outside_tasks) {
  filch_worker_counters fresh = pool_counters(pool);
  cr_assert(fresh.steals == 0 && fresh.outside_tasks == 0 && fresh.sleeps >= 8);
  struct latch meeting = {9}, child = {1};
  FILCH_RUN(pool, meet_in_a_row, &meeting, 9);
  cr_assert_eq(pool_counters(pool).steals, 8);
  run_on_worker(pool, spawn_and_wait, &child);
  cr_assert_eq(pool_counters(pool).steals, 9);
  cr_assert_eq(pool_counters(pool).outside_tasks, 1);
}
