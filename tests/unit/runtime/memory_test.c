// Forks and tasks allocate nothing of their own, and the memory of a burst is given back.
#include <criterion/criterion.h>

#include "tests/support/faults.h"
#include "tests/support/heap.h"
#include "tests/support/pools.h"
#include "tests/support/threads.h"

enum { BURST = 200000, SLACK = 128 * KIB };

static filch_pool *pool;
static long at_rest;

static void start_pool(void) {
  pool = pool_of(2);
  check_threads_meet(pool, 3);
  at_rest = heap_in_use();
}

static void destroy_pool(void) { CHECK_OK(filch_pool_destroy(pool)); }

TestSuite(memory, .init = start_pool, .fini = destroy_pool);

static void check_burst_is_large(void) { CHECK(heap_in_use() > at_rest + 2 * MIB); }

static void check_burst_is_given_back(void) {
  AWAIT(heap_in_use() < at_rest + SLACK);
  AWAIT(thread_count("filch-reclaim") == 0);
  check_threads_meet(pool, 3);
}

Test(memory, a_million_forks_need_only_each_threads_first_allocations) {
  long before = requests_for(MEMORY);
  cr_assert_eq(FILCH_RUN(pool, fib, 30), 832040);
  cr_assert_lt(requests_for(MEMORY) - before, 10);
}

Test(memory, tasks_that_do_not_pile_up_allocate_nothing) {
  run_on_worker(pool, do_nothing, NULL);
  long before = requests_for(MEMORY);
  for (int i = 0; i < 2000; i++) run_on_worker(pool, do_nothing, NULL);
  // A producer that loses its CPU in mid-push costs a new ring.
  cr_assert_lt(requests_for(MEMORY) - before, 100);
}

static void fork_a_burst(void *unused) {
  (void)unused;
  CHECK(FILCH_RUN(NULL, wide_sum, BURST) == (long)BURST * (BURST - 1) / 2);
  check_burst_is_large();
}

Test(memory, a_workers_frames_are_given_back) {
  run_on_worker(pool, fork_a_burst, NULL);
  check_burst_is_given_back();
}

Test(memory, an_outside_threads_frames_are_given_back_each_time) {
  for (int round = 0; round < 2; round++) {
    filch_join(pool, fork_a_burst, NULL, do_nothing, NULL);
    check_burst_is_given_back();
  }
}

static struct latch piled_up = {1}, done = {BURST};

static void run_once_piled_up(void *unused) {
  (void)unused;
  latch_wait(&piled_up);
  latch_arrive(&done);
}

static void spawn_a_burst(void *unused) {
  for (int i = 0; i < BURST; i++) CHECK_OK(filch_spawn(pool, run_once_piled_up, unused));
  check_burst_is_large();
  latch_arrive(&piled_up);
}

Test(memory, the_queue_of_outside_tasks_is_given_back) {
  spawn_a_burst(NULL);
  latch_wait(&done);
  check_burst_is_given_back();
}

Test(memory, a_workers_spawned_tasks_are_given_back) {
  run_on_worker(pool, spawn_a_burst, NULL);
  latch_wait(&done);
  check_burst_is_given_back();
}

static bool is_small_after_a_task(void) {
  run_on_worker(pool, do_nothing, NULL);
  return heap_in_use() < at_rest + SLACK;
}

Test(memory, a_trickle_of_tasks_does_not_keep_a_bursts_memory) {
  spawn_a_burst(NULL);
  latch_wait(&done);
  AWAIT(is_small_after_a_task());
}

static void run_small_job(void *unused, unsigned index) {
  (void)unused, (void)index;
  CHECK(FILCH_RUN(pool, fib, 10) == 55);
}

Test(memory, threads_that_come_and_go_reuse_what_the_last_one_had) {
  long before = requests_for(MEMORY);
  enum { VISITORS = 200 };
  for (int i = 0; i < VISITORS; i++) team_join(team_start(1, run_small_job, NULL));
  cr_assert_lt(requests_for(MEMORY) - before, VISITORS + 20, "each team is one allocation");
}
