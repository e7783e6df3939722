// Destroying a pool finishes its work first, and is refused where it would wait for itself.
#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/pools.h"
#include "tests/support/random.h"
#include "tests/support/tally.h"
#include "tests/support/threads.h"

enum { TASKS = 20000 };

static filch_pool *pool;
static atomic_uint *tally;

Test(destroy, null_is_a_no_op) { cr_assert_eq(filch_pool_destroy(NULL), FILCH_OK); }

Test(destroy, runs_what_is_queued_and_leaves_no_thread) {
  pool = pool_of(3);
  tally = tally_create(TASKS);
  for (int i = 0; i < TASKS; i++) CHECK_OK(filch_spawn(pool, tally_mark, &tally[i]));
  cr_assert_eq(filch_pool_destroy(pool), FILCH_OK);
  tally_finish(tally, TASKS);
  AWAIT(thread_count(WORKER_NAME) == 0);
}

static void spawn_children(void *counter) {
  tally_mark(counter);
  ptrdiff_t first = 2 * ((atomic_uint *)counter - tally) + 1;
  for (ptrdiff_t child = first; child < first + 2 && child < TASKS; child++) {
    CHECK_OK(filch_spawn(NULL, spawn_children, &tally[child]));
  }
}

Test(destroy, runs_what_its_tasks_spawn_meanwhile) {
  pool = pool_of(3);
  tally = tally_create(TASKS);
  CHECK_OK(filch_spawn(pool, spawn_children, tally));
  cr_assert_eq(filch_pool_destroy(pool), FILCH_OK);
  tally_finish(tally, TASKS);
}

static struct latch started = {1}, may_go_on = {1};
static atomic_bool destroyed;

static void destroy(void *unused, unsigned index) {
  (void)unused, (void)index;
  CHECK_OK(filch_pool_destroy(pool));
  destroyed = true;
}

// Once the destroyer is waiting, it needs all three workers.
static void work_late(void *parties) {
  latch_arrive(&started);
  latch_wait(&may_go_on);
  check_threads_meet(NULL, (int)(intptr_t)parties);
  CHECK_OK(filch_spawn(NULL, spawn_children, tally));
  CHECK(!destroyed);
}

static void destroy_during_late_work(void) {
  tally = tally_create(TASKS);
  latch_wait(&started);
  struct team *destroyer = team_start(1, destroy, NULL);
  await_asleep("team");
  latch_arrive(&may_go_on);
  team_join(destroyer);
  tally_finish(tally, TASKS);
}

Test(destroy, keeps_every_worker_until_the_last_task_is_done) {
  pool = pool_of(3);
  CHECK_OK(filch_spawn(pool, work_late, (void *)3));
  destroy_during_late_work();
}

static void work_late_as_external(void *unused, unsigned index) {
  (void)unused, (void)index;
  filch_join(pool, work_late, (void *)4, do_nothing, NULL);
}

Test(destroy, waits_for_another_threads_job) {
  pool = pool_of(3);
  struct team *external = team_start(1, work_late_as_external, NULL);
  destroy_during_late_work();
  team_join(external);
}

static void try_to_destroy(void *unused) {
  (void)unused;
  CHECK(filch_pool_destroy(pool) == FILCH_WOULD_DEADLOCK);
  CHECK(strstr(filch_last_error(), "its own task") != NULL);
}

static void try_to_destroy_from_within(void *other_pool) {
  filch_join(other_pool, try_to_destroy, NULL, do_nothing, NULL);
}

Test(destroy, is_refused_inside_the_pool_which_then_goes_on) {
  pool = pool_of(2);
  filch_pool *other = pool_of(1);
  run_on_worker(pool, try_to_destroy, NULL);
  filch_join(pool, try_to_destroy, NULL, try_to_destroy, NULL);
  run_on_worker(pool, try_to_destroy_from_within, other);
  check_threads_meet(pool, 3);
  cr_assert_eq(filch_pool_destroy(other), FILCH_OK);
  cr_assert_eq(filch_pool_destroy(pool), FILCH_OK);
}

static void use_pools_in_turn(void *unused) {
  (void)unused;
  for (unsigned round = 0; round < scaled(100); round++) {
    filch_pool *brief = pool_of(1 + round % 3);
    if (round % 4 > 0) CHECK(FILCH_RUN(brief, fib, 15) == serial_fib(15));
    CHECK_OK(filch_pool_destroy(brief));
  }
}

// A new pool often has the address of the last, which a thread may remember.
Test(destroy, may_follow_a_job_at_once_from_outside_or_from_another_pool) {
  use_pools_in_turn(NULL);
  run_on_worker(NULL, use_pools_in_turn, NULL);
  AWAIT(thread_count(WORKER_NAME) == 0);
}
