// Spare workers for blocked ones: declared regions, and the stall watch.
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/pool/pool.h"
#include "tests/support/pools.h"
#include "tests/support/threads.h"

#define COMMON_NAME "filch-common"

static unsigned largest(const filch_pool *pool) { return pool->threads.largest; }

static void spawn_many(filch_pool *pool, int count, void (*fn)(void *), void *arg) {
  for (int i = 0; i < count; i++) CHECK_OK(filch_spawn(pool, fn, arg));
}

static void meet_declared(void *meeting) {
  filch_blocking_begin();
  latch_meet(meeting);
  filch_blocking_end();
}

Test(declared, each_blocked_worker_gets_a_spare_which_then_retires) {
  filch_pool *pool = pool_of(1);
  struct latch meeting = {10};
  spawn_many(pool, 10, meet_declared, &meeting);
  latch_wait(&meeting);
  AWAIT(thread_count(WORKER_NAME) == 1);
  cr_assert_leq(largest(pool), 11);
  CHECK_OK(filch_pool_destroy(pool));
}

static void nap(void *done) {
  CHECK_OK(filch_sleep(2 * MILLISECOND));
  latch_arrive(done);
}

Test(declared, spares_stop_at_the_cap_and_that_is_counted) {
  filch_pool *pool = pool_of(2);
  CHECK_OK(filch_pool_set_spares(pool, 8, false));
  struct latch done = {1000};
  spawn_many(pool, 1000, nap, &done);
  latch_wait(&done);
  cr_assert_eq(largest(pool), 2 + 8);
  cr_assert_gt(pool->spares.cap_hits, 0);
  AWAIT(thread_count(WORKER_NAME) == 2);
  CHECK_OK(filch_pool_destroy(pool));
}

static void leave_regions_open(void *unused) {
  (void)unused;
  filch_blocking_end();
  filch_blocking_begin();
  filch_blocking_begin();
  filch_blocking_end();
}

Test(declared, regions_nest_and_end_with_their_task) {
  filch_pool *pool = pool_of(1);
  filch_blocking_begin();  // not a worker
  run_on_worker(pool, leave_regions_open, NULL);
  filch_blocking_end();
  AWAIT(thread_count(WORKER_NAME) == 1);
  cr_assert_eq(largest(pool), 2);
  CHECK_OK(filch_pool_destroy(pool));
}

static atomic_bool keeps_going = true;

static void resubmit(void *unused) {
  if (keeps_going) CHECK_OK(filch_execute(NULL, resubmit, unused));
}

Test(declared, spares_retire_from_a_pool_that_stays_busy) {
  setenv("FILCH_PARALLELISM", "1", 1);
  static struct latch meeting = {4};  // the common pool outlives the test
  spawn_many(NULL, 4, meet_declared, &meeting);
  latch_wait(&meeting);
  spawn_many(NULL, 100, resubmit, NULL);
  AWAIT(thread_count(COMMON_NAME) == 1);
  keeps_going = false;
}

struct callback_pool_leg {
  filch_future *baton;
  filch_promise *next;
};

static int run_leg(void *context, void **result) {
  struct callback_pool_leg *leg = context;
  CHECK_OK(filch_future_get(leg->baton, FILCH_FOREVER, result));
  return (int)filch_promise_complete(leg->next, NULL);
}

// Task i waits on promise i, and then fulfils promise i + 1.
static void run_callback_pool(const int order[4]) {
  filch_promise *promises[5];
  filch_future *batons[5], *tasks[4];
  struct callback_pool_leg legs[4];
  for (int i = 0; i < 5; i++) CHECK_OK(filch_promise_create(NULL, &promises[i], &batons[i]));
  for (int i = 0; i < 4; i++) {
    legs[i] = (struct callback_pool_leg){batons[order[i]], promises[order[i] + 1]};
    CHECK_OK(filch_submit(NULL, run_leg, &legs[i], &tasks[i]));
  }
  CHECK_OK(filch_promise_complete(promises[0], NULL));
  for (int i = 0; i < 4; i++) {
    CHECK_OK(filch_future_get(tasks[i], HANG_TIME, NULL));
    filch_future_release(tasks[i]);
  }
  for (int i = 0; i < 5; i++) {
    filch_promise_release(promises[i]);
    filch_future_release(batons[i]);
  }
}

static void run_callback_pool_in_every_order(const char *workers) {
  setenv("FILCH_PARALLELISM", workers, 1);
  CHECK_OK(filch_pool_set_spares(NULL, FILCH_DEFAULT_MAX_SPARES, false));
  for (int code = 0; code < 256; code++) {
    const int order[] = {code & 3, code >> 2 & 3, code >> 4 & 3, code >> 6};
    if ((1 << order[0] | 1 << order[1] | 1 << order[2] | 1 << order[3]) == 15)
      run_callback_pool(order);
  }
  struct latch done = {10000};
  spawn_many(NULL, 10000, latch_arrive, &done);
  latch_wait(&done);
  cr_assert_leq(largest(filch_common_pool()), filch_pool_workers(NULL) + 4);
}

Test(declared, tasks_that_wait_on_later_ones_finish_on_one_worker) {
  run_callback_pool_in_every_order("1");
}

Test(declared, tasks_that_wait_on_later_ones_finish_on_two_workers) {
  run_callback_pool_in_every_order("2");
}

static int succeed(void *arg, void **result) {
  *result = arg;
  return 0;
}

static int wait_behind_a_long_task(void *release, void **result) {
  filch_future *quick;
  CHECK_OK(filch_execute(NULL, latch_wait, release));
  CHECK_OK(filch_submit(NULL, succeed, NULL, &quick));
  filch_status status = filch_future_get(quick, FILCH_FOREVER, result);
  filch_future_release(quick);
  return (int)status;
}

Test(declared, a_waiter_is_not_buried_under_a_long_task) {
  setenv("FILCH_PARALLELISM", "1", 1);
  static struct latch release = {1};
  filch_future *waiter;
  CHECK_OK(filch_submit(NULL, wait_behind_a_long_task, &release, &waiter));
  cr_assert_eq(filch_future_get(waiter, HANG_TIME, NULL), FILCH_OK);
  filch_future_release(waiter);
  latch_arrive(&release);
}

Test(declared, an_executor_gets_spares_only_within_its_maximum) {
  filch_executor_config config = filch_preset_fixed(1);
  config.max_threads = 3;
  config.max_spares = 100;
  config.stall_watch = true;
  filch_executor *executor;
  CHECK_OK(filch_executor_create(&config, &executor));
  struct latch meeting = {3}, done = {100};
  for (int i = 0; i < 3; i++) CHECK_OK(filch_execute(executor, latch_meet, &meeting));
  for (int i = 0; i < 100; i++) CHECK_OK(filch_execute(executor, nap, &done));
  latch_wait(&done);
  filch_executor_counters counters = FILCH_EXECUTOR_COUNTERS_INIT;
  CHECK_OK(filch_executor_get_counters(executor, &counters));
  cr_assert_eq(counters.largest_threads, 3);
  CHECK_OK(filch_executor_destroy(executor));
}

Test(declared, a_cap_past_the_limit_is_refused) {
  cr_assert_eq(filch_pool_set_spares(NULL, FILCH_MAX_WORKERS + 1, true), FILCH_INVALID);
  cr_assert_not_null(strstr(filch_last_error(), "max_spares"));
  cr_assert_eq(filch_common_pool()->spares.cap, FILCH_DEFAULT_MAX_SPARES);
}

Test(stall_watch, undeclared_blocking_does_not_stall_the_common_pool) {
  setenv("FILCH_PARALLELISM", "1", 1);
  static struct latch meeting = {10};
  spawn_many(NULL, 10, latch_meet, &meeting);
  latch_wait(&meeting);
  cr_assert_leq(largest(filch_common_pool()), 11);

  AWAIT(thread_count(COMMON_NAME) == 1);
  await_asleep("filch-c");
  unsigned long switches = context_switches("filch-c");
  sleep_for(50 * MILLISECOND);
  cr_assert_eq(context_switches("filch-c"), switches, "neither worker nor clock wakes when idle");
}

Test(stall_watch, forks_behind_blocked_threads_get_spares) {
  setenv("FILCH_PARALLELISM", "1", 1);
  check_threads_meet(NULL, 6);
}

static struct latch started, release = {1};

static void hold(void *unused) {
  (void)unused;
  latch_arrive(&started);
  latch_wait(&release);
}

Test(stall_watch, off_it_lets_seven_start_and_three_wait_until_it_is_turned_on) {
  setenv("FILCH_PARALLELISM", "7", 1);
  CHECK_OK(filch_pool_set_spares(NULL, FILCH_DEFAULT_MAX_SPARES, false));
  started.count = 10;
  spawn_many(NULL, 10, hold, NULL);
  AWAIT(started.count == 3);
  sleep_for(50 * MILLISECOND);
  cr_assert_eq(started.count, 3);
  CHECK_OK(filch_pool_set_spares(NULL, FILCH_DEFAULT_MAX_SPARES, true));
  latch_wait(&started);
  latch_arrive(&release);
}

static void compute(void *done) {
  spin_for(10 * MILLISECOND);
  latch_arrive(done);
}

Test(stall_watch, computing_never_grows_the_pool_even_without_enough_cpus) {
  confine_to_cpus(1);
  setenv("FILCH_PARALLELISM", "4", 1);
  static struct latch done = {100};
  spawn_many(NULL, 100, compute, &done);
  latch_wait(&done);
  cr_assert_eq(largest(filch_common_pool()), 4);
  cr_assert_eq(thread_count("filch-clock"), 1, "the watch was running");
}

Test(stall_watch, a_watched_pool_can_be_destroyed_at_any_moment) {
  for (int round = 0; round < 50; round++) {
    filch_pool *pool = pool_of(1);
    CHECK_OK(filch_pool_set_spares(pool, 4, true));
    struct latch meeting = {3};
    spawn_many(pool, 3, latch_meet, &meeting);
    CHECK_OK(filch_pool_destroy(pool));
    cr_assert(latch_is_open(&meeting));
  }
}
