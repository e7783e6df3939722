// A join runs nothing but descendants of what it waits for.
#include <criterion/criterion.h>
#include <pthread.h>

#include "tests/support/heap.h"
#include "tests/support/pools.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

static filch_pool *pool;

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static unsigned lock_holders;

static void join_under_lock(void *unused) {
  (void)unused;
  CHECK(pthread_mutex_lock(&mutex) == 0);
  CHECK(FILCH_RUN(NULL, fib, 18) == 2584);
  lock_holders++;
  CHECK(pthread_mutex_unlock(&mutex) == 0);
}

static _Thread_local bool is_in_outer_task;

static void join_in_a_large_frame(void *unused) {
  (void)unused;
  volatile char ballast[32 * KIB];
  ballast[0] = 6;
  CHECK(!is_in_outer_task);
  is_in_outer_task = true;
  CHECK(FILCH_RUN(NULL, fib, ballast[0] + 1) == 13);
  is_in_outer_task = false;
}

typedef void outer_task(void *);

FILCH_TASK(void, fork_each, (outer_task *, task), (unsigned, count)) {
  if (count == 1) {
    task(NULL);
    return;
  }
  FILCH_FORK(half, fork_each, task, count / 2);
  FILCH_CALL(fork_each, task, count - count / 2);
  FILCH_JOIN(half);
}

static void spawn_and_fork(outer_task *task, unsigned count) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = 4;
  config.stack_size = MIB;
  CHECK_OK(filch_pool_create(&config, &pool));
  for (unsigned i = 0; i < count; i++) CHECK_OK(filch_spawn(pool, task, NULL));
  FILCH_RUN(pool, fork_each, task, count);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(join, may_hold_a_lock_that_other_tasks_want) {
  spawn_and_fork(join_under_lock, 1000);
  cr_assert_eq(lock_holders, 2000);
}

Test(join, piles_no_other_tasks_on_its_stack) {
  spawn_and_fork(join_in_a_large_frame, scaled(100000));
}

// Below, the only free thread is a joiner, and unrelated work lies in plain sight of it.

static struct latch stolen = {1}, baited = {1}, may_finish = {1};
static atomic_int baits_run;

static void bait(void *unused) {
  (void)unused;
  CHECK(latch_is_open(&may_finish));
  baits_run++;
}

static void lay_bait(void *forks_left) {
  if (forks_left != NULL) {
    filch_join(pool, lay_bait, (void *)((uintptr_t)forks_left - 1), bait, NULL);
    return;
  }
  latch_arrive(&baited);
  latch_wait(&may_finish);
}

static void lay_bait_as_external(void *unused, unsigned index) {
  (void)unused, (void)index;
  lay_bait((void *)4);
}

static void be_stolen(void *unused) {
  CHECK_OK(filch_spawn(NULL, bait, unused));
  latch_arrive(&stolen);
  latch_wait(&may_finish);
}

static void join_once_baited(void *unused) {
  filch_join(pool, latch_wait, &baited, be_stolen, unused);
}

static void join_as_external(void *unused, unsigned index) {
  (void)index;
  join_once_baited(unused);
}

static void check_joiner_ignores_bait(void) {
  latch_wait(&stolen);
  CHECK_OK(filch_spawn(pool, bait, NULL));
  struct team *stranger = team_start(1, lay_bait_as_external, NULL);
  latch_wait(&baited);
  await_asleep("team");
  await_asleep(WORKER_NAME);
  latch_arrive(&may_finish);
  team_join(stranger);
  CHECK_OK(filch_pool_destroy(pool));
  cr_assert_eq(baits_run, 6);
}

Test(join, of_a_worker_leaves_unrelated_work_alone) {
  pool = pool_of(2);
  CHECK_OK(filch_spawn(pool, join_once_baited, NULL));
  check_joiner_ignores_bait();
}

Test(join, of_an_outside_thread_leaves_unrelated_work_alone) {
  pool = pool_of(1);
  struct team *joiner = team_start(1, join_as_external, NULL);
  check_joiner_ignores_bait();
  team_join(joiner);
}

static void note_thread(void *thread) { *(pthread_t *)thread = pthread_self(); }

Test(join, runs_both_halves_on_the_caller_if_no_worker_is_free) {
  pool = pool_of(1);
  CHECK_OK(filch_spawn(pool, latch_wait, &may_finish));
  AWAIT(pool_counters(pool).outside_tasks == 1);
  pthread_t a, b;
  filch_join(pool, note_thread, &a, note_thread, &b);
  cr_assert(pthread_equal(a, pthread_self()) && pthread_equal(b, pthread_self()));
  latch_arrive(&may_finish);
  CHECK_OK(filch_pool_destroy(pool));
}
