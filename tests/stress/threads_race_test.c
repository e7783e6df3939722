// Workers start and retire while tasks keep coming. No task is lost and no count drifts.
#include <criterion/criterion.h>

#include "runtime/pool/threads.h"
#include "tests/support/pools.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/tally.h"
#include "tests/support/threads.h"

static filch_pool *pool;

static void set_limits(unsigned least, unsigned most) {
  filch_threads_set_limits(pool, &(struct filch_thread_limits){
                                     .min = least, .core = most, .max = most, .keep_alive_ns = 0});
}

static void check_counts_at_rest_and_destroy(void) {
  set_limits(0, 1);
  AWAIT(thread_count(WORKER_NAME) == 0 && pool->threads.size == 0 && pool->awake == 0);
  cr_assert(pool->searching == 0 && pool->arena.sleeping_joiners == 0);
  cr_assert_not(filch_bitmap_any_set(&pool->workers));

  set_limits(3, 3);
  CHECK_OK(filch_threads_start_core(pool));
  check_threads_meet(pool, 4);
  CHECK_OK(filch_pool_destroy(pool));
}

// The soak run makes this more cycles than 16 bits can count.
Test(threads, the_last_worker_retires_and_a_task_starts_the_next) {
  pool = pool_of(1);
  set_limits(0, 1);
  for (unsigned cycle = 0; cycle < scaled(700); cycle++) {
    AWAIT(pool->threads.size == 0);
    run_on_worker(pool, do_nothing, NULL);
  }
  check_counts_at_rest_and_destroy();
}

Test(threads, a_task_that_comes_as_the_last_worker_retires_is_run) {
  pool = pool_of(1);
  struct race_gate *eventcount = race_hold("worker retire", 1);
  set_limits(0, 1);
  race_await_held(eventcount);
  struct latch ran = {1};
  CHECK_OK(filch_spawn(pool, latch_arrive, &ran));
  race_release(eventcount);
  latch_wait(&ran);
  check_counts_at_rest_and_destroy();
}

enum { SUBMITTERS = 2 };

static void fork_and_spawn(void *counter) {
  CHECK_OK(filch_spawn(NULL, tally_mark, counter));
  CHECK(FILCH_RUN(NULL, fib, 10) == 55);
}

static void submit_and_resize(void *tally, unsigned submitter) {
  uint64_t random = random_seed(submitter);
  for (unsigned round = 0; round < scaled(2000); round++) {
    if (random_below(&random, 8) == 0) {
      unsigned most = 1 + random_below(&random, 5);
      set_limits(random_below(&random, most), most);
    }
    atomic_uint *counter = (atomic_uint *)tally + (size_t)round * SUBMITTERS + submitter;
    CHECK_OK(filch_spawn(pool, fork_and_spawn, counter));
    CHECK(FILCH_RUN(pool, fib, 12) == 144);
    AWAIT(*counter > 0);
    spin_for(random_below(&random, 150 * MICROSECOND));
  }
}

Test(threads, tasks_run_once_while_the_limits_keep_changing) {
  race_delay_randomly(8);
  pool = pool_of(2);
  size_t tasks = (size_t)scaled(2000) * SUBMITTERS;
  atomic_uint *tally = tally_create(tasks);
  team_join(team_start(SUBMITTERS, submit_and_resize, tally));
  check_counts_at_rest_and_destroy();
  tally_finish(tally, tasks);
}
