// Short of memory or threads, jobs run serially, other calls say so, and the pool recovers.
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/faults.h"
#include "tests/support/heap.h"
#include "tests/support/pools.h"
#include "tests/support/threads.h"

static void add_deep_sum(void *sum) { *(atomic_long *)sum += FILCH_RUN(NULL, deep_sum, 500); }

FILCH_TASK(long, join_at_depth, (int, depth)) {
  if (depth == 0) {
    atomic_long sum = 0;
    filch_join(NULL, add_deep_sum, &sum, add_deep_sum, &sum);
    return sum;
  }
  FILCH_FORK(small, fib, 8);
  long sum = FILCH_CALL(join_at_depth, depth - 1);
  return FILCH_JOIN(small) + sum;
}

static void check_jobs(filch_pool *pool) {
  cr_assert_eq(FILCH_RUN(pool, join_at_depth, 300), 300L * 21 + 500L * 501);
  cr_assert_eq(FILCH_RUN(pool, wide_sum, 2000), 1000L * 1999);
  cr_assert_eq(FILCH_RUN(pool, fib, 20), 6765);
}

Test(shortage, jobs_give_the_right_answer_whichever_allocation_is_the_first_to_fail) {
  long granted = 0;
  for (long refused = 1; refused > 0; granted++) {
    filch_pool *pool = pool_of(2);
    fault_after(MEMORY, granted);
    check_jobs(pool);
    refused = fault_clear(MEMORY);
    check_jobs(pool);
    check_threads_meet(pool, 3);
    CHECK_OK(filch_pool_destroy(pool));
  }
  cr_assert_gt(granted, 5);
}

FILCH_TASK(void, regain_memory_at_depth, (int, depth)) {
  if (depth == 0) {
    CHECK(fault_clear(MEMORY) > 0);
    CHECK(FILCH_RUN(NULL, join_at_depth, 200) == 200L * 21 + 500L * 501);
    CHECK(FILCH_CALL(fib, 15) == 610);
    return;
  }
  FILCH_FORK(small, fib, 8);
  FILCH_CALL(regain_memory_at_depth, depth - 1);
  CHECK(FILCH_JOIN(small) == 21);
}

Test(shortage, memory_may_come_back_in_the_middle_of_a_job) {
  for (long granted = 0; granted < 5; granted++) {
    filch_pool *pool = pool_of(2);
    fault_after(MEMORY, granted);
    FILCH_RUN(pool, regain_memory_at_depth, 1000);
    check_threads_meet(pool, 3);
    CHECK_OK(filch_pool_destroy(pool));
  }
}

static void check_create_fails_cleanly(enum resource resource, filch_status expected) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = 5;
  config.name = WORKER_NAME;
  filch_pool *pool = NULL;
  long granted = 0;
  for (; pool == NULL; granted++) {
    fault_after(resource, granted);
    filch_status status = filch_pool_create(&config, &pool);
    long refused = fault_clear(resource);
    if (status == FILCH_OK) break;
    cr_assert(status == expected && refused > 0);
    cr_assert_null(pool);
    cr_assert_not_null(strstr(filch_last_error(), filch_status_text(expected)));
    AWAIT(thread_count(WORKER_NAME) == 0);
  }
  cr_assert_geq(granted, 5);
  check_threads_meet(pool, 6);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(shortage, create_fails_cleanly_at_any_allocation) {
  check_create_fails_cleanly(MEMORY, FILCH_NO_MEMORY);
}

Test(shortage, create_fails_cleanly_at_any_thread) {
  check_create_fails_cleanly(THREADS, FILCH_NO_THREAD);
}

static atomic_long accepted, ran;
static struct latch may_run = {1};

static void count_run(void *unused) {
  (void)unused;
  latch_wait(&may_run);
  ran++;
}

static void spawn_until_refused(void *pool) {
  fault_after(MEMORY, 2);
  filch_status status;
  while ((status = filch_spawn(pool, count_run, NULL)) == FILCH_OK) accepted++;
  CHECK(status == FILCH_NO_MEMORY && strcmp(filch_last_error(), "out of memory") == 0);
  fault_clear(MEMORY);
  CHECK_OK(filch_spawn(pool, count_run, NULL));
  accepted++;
}

Test(shortage, a_task_refused_for_lack_of_memory_is_not_run) {
  filch_pool *pool = pool_of(1);
  run_on_worker(pool, spawn_until_refused, pool);
  spawn_until_refused(pool);
  latch_arrive(&may_run);
  CHECK_OK(filch_pool_destroy(pool));
  cr_assert_eq(ran, accepted);
}

Test(shortage, the_common_pool_runs_jobs_without_threads_and_gets_them_later) {
  setenv("FILCH_PARALLELISM", "2", true);
  fault_after(THREADS, 0);
  check_jobs(NULL);
  static struct latch meeting = {2};
  cr_assert_eq(filch_spawn(NULL, latch_meet, &meeting), FILCH_NO_THREAD);
  fault_clear(THREADS);
  for (int i = 0; i < 2; i++) cr_assert_eq(filch_spawn(NULL, latch_meet, &meeting), FILCH_OK);
  latch_wait(&meeting);
  check_threads_meet(NULL, 3);
}

Test(shortage, forks_alone_bring_back_the_common_pools_missing_workers) {
  setenv("FILCH_PARALLELISM", "2", true);
  fault_after(THREADS, 0);
  check_jobs(NULL);
  fault_clear(THREADS);
  check_threads_meet(NULL, 3);
}

Test(shortage, memory_is_freed_later_if_there_was_no_thread_to_free_it) {
  long before = heap_in_use();
  for (int round = 0; round < 2; round++) {
    filch_pool *pool = pool_of(1);
    if (round == 0) fault_after(THREADS, 0);
    cr_assert_eq(FILCH_RUN(pool, wide_sum, 50000), 25000L * 49999);
    CHECK_OK(filch_pool_destroy(pool));
    cr_assert_eq(fault_clear(THREADS) > 0, round == 0);
  }
  AWAIT(heap_in_use() < before + MIB);
}
