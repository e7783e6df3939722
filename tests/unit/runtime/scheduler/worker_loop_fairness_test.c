// Workers that keep feeding themselves starve nobody.
#include <criterion/criterion.h>

#include "tests/support/pools.h"

static atomic_bool stop;
static atomic_long rounds;
static int64_t body_time;

static void respawn(void *unused) {
  if (body_time > 0) sleep_for(body_time);
  rounds++;
  if (!stop) CHECK_OK(filch_spawn(NULL, respawn, unused));
}

static void note_rounds(void *noted) { *(long *)noted = rounds; }

static void check_outside_tasks_start(unsigned workers) {
  filch_pool *pool = pool_of(workers);
  for (unsigned i = 0; i < workers; i++) CHECK_OK(filch_spawn(pool, respawn, NULL));
  AWAIT(rounds > 10);
  for (int i = 0; i < 10; i++) run_on_worker(pool, do_nothing, NULL);
  stop = true;
  cr_assert_eq(filch_pool_destroy(pool), FILCH_OK);
}

Test(fairness, an_outside_task_starts_on_one_busy_worker) { check_outside_tasks_start(1); }

Test(fairness, an_outside_task_starts_on_four_busy_workers) { check_outside_tasks_start(4); }

// Counted in tasks, which unlike time does not depend on the machine's load.
Test(fairness, an_outside_task_waits_for_few_slow_ones) {
  body_time = 5 * MILLISECOND;
  filch_pool *pool = pool_of(1);
  for (int i = 0; i < 20; i++) CHECK_OK(filch_spawn(pool, respawn, NULL));
  run_on_worker(pool, do_nothing, NULL);
  long at_start = 0;
  CHECK_OK(filch_spawn(pool, note_rounds, &at_start));
  long at_submission = rounds;
  run_on_worker(pool, do_nothing, NULL);
  stop = true;
  CHECK_OK(filch_pool_destroy(pool));
  cr_assert_leq(at_start - at_submission, 3);
}

static void spawn_then_respawn(void *older) {
  CHECK_OK(filch_spawn(NULL, latch_arrive, older));
  respawn(NULL);
}

Test(fairness, an_older_task_of_the_same_worker_starts) {
  filch_pool *pool = pool_of(1);
  struct latch older = {1};
  CHECK_OK(filch_spawn(pool, spawn_then_respawn, &older));
  latch_wait(&older);
  stop = true;
  cr_assert_eq(filch_pool_destroy(pool), FILCH_OK);
}

static void count_round(void *unused) {
  (void)unused;
  rounds++;
}

static struct latch queue_is_full = {1};

static void spawn_behind_the_queue(void *noted) {
  latch_wait(&queue_is_full);
  CHECK_OK(filch_spawn(NULL, note_rounds, noted));
}

Test(fairness, a_spawned_task_does_not_wait_for_the_whole_queue) {
  filch_pool *pool = pool_of(1);
  long at_start = -1;
  CHECK_OK(filch_spawn(pool, spawn_behind_the_queue, &at_start));
  for (int i = 0; i < 10000; i++) CHECK_OK(filch_spawn(pool, count_round, NULL));
  latch_arrive(&queue_is_full);
  CHECK_OK(filch_pool_destroy(pool));
  cr_assert(at_start >= 0 && at_start < 100, "it waited for %ld outside tasks", at_start);
}

static atomic_bool keeps_feeding = true;

static void feed_self(void *unused) {
  if (keeps_feeding) CHECK_OK(filch_spawn(NULL, feed_self, unused));
}

static void spawn_and_block(void *context) {
  struct latch *steps = context;
  latch_arrive(&steps[0]);
  latch_wait(&steps[1]);
  CHECK_OK(filch_spawn(NULL, latch_arrive, &steps[2]));
  latch_wait(&steps[2]);
}

static void start_feeding(void *started) {
  feed_self(NULL);
  latch_arrive(started);
}

Test(fairness, a_blocked_workers_task_runs_though_the_other_never_runs_dry) {
  filch_pool *pool = pool_of(2);
  struct latch steps[] = {{1}, {1}, {1}};
  CHECK_OK(filch_spawn(pool, spawn_and_block, steps));
  latch_wait(&steps[0]);
  CHECK_OK(filch_spawn(pool, start_feeding, &steps[1]));
  latch_wait(&steps[2]);
  keeps_feeding = false;
  CHECK_OK(filch_pool_destroy(pool));
}
