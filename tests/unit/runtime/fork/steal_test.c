// No work is stranded. Each test hangs unless idle threads get work whose owner is blocked.
#include <criterion/criterion.h>

#include "tests/support/pools.h"
#include "tests/support/threads.h"

static filch_pool *pool;

static void destroy_pool(void) { CHECK_OK(filch_pool_destroy(pool)); }

TestSuite(sharing, .fini = destroy_pool);

static void check_forks_meet(unsigned workers) {
  pool = pool_of(workers);
  int parties = (int)workers + 1;
  for (int round = 0; round < 5; round++) {
    struct latch row = {parties}, tree = {parties};
    await_asleep(WORKER_NAME);
    FILCH_RUN(pool, meet_in_a_row, &row, parties);
    await_asleep(WORKER_NAME);
    FILCH_RUN(pool, meet_in_a_tree, &tree, parties);
    check_threads_meet(pool, parties);
  }
}

Test(sharing, four_forks_run_at_once_on_four_threads) { check_forks_meet(3); }

Test(sharing, a_single_fork_wakes_a_single_worker) { check_forks_meet(1); }

Test(sharing, a_hundred_forks_run_at_once) { check_forks_meet(99); }

Test(sharing, forks_run_at_once_on_one_cpu) {
  confine_to_cpus(1);
  check_forks_meet(3);
}

static void fork_when_the_others_sleep(void *go) {
  latch_wait(go);
  check_threads_meet(NULL, 4);
}

static void submit_forker(void *go, unsigned index) {
  (void)index;
  run_on_worker(pool, fork_when_the_others_sleep, go);
}

Test(sharing, a_workers_forks_wake_the_others) {
  pool = pool_of(4);
  struct latch go = {1};
  struct team *caller = team_start(1, submit_forker, &go);
  AWAIT(pool_counters(pool).outside_tasks == 1);
  await_asleep(WORKER_NAME);
  latch_arrive(&go);
  team_join(caller);
}

// By the time of its last forks, the job has answered calls for work and the pool has dozed off.
FILCH_TASK(void, meet_late, (int, parties)) {
  CHECK(FILCH_CALL(fib, 22) == serial_fib(22));
  await_asleep(WORKER_NAME);
  check_threads_meet(NULL, parties);
}

Test(sharing, forks_wake_workers_that_fell_asleep_during_the_job) {
  pool = pool_of(3);
  for (int round = 0; round < 10; round++) FILCH_RUN(pool, meet_late, 4);
}

// The forks are made while no thread is free to ask for them.
FILCH_TASK(void, fork_unasked, (struct latch *, busy), (struct latch *, meeting), (int, forks)) {
  if (forks == 0) {
    latch_arrive(busy);
    AWAIT(latch_is_open(meeting));
    return;
  }
  FILCH_FORK(child, meet_in_a_row, meeting, 1);
  FILCH_CALL(fork_unasked, busy, meeting, forks - 1);
  FILCH_JOIN(child);
}

Test(sharing, workers_that_come_free_later_get_the_forks) {
  pool = pool_of(5);
  struct latch busy = {1}, meeting = {5};
  for (int i = 0; i < 5; i++) CHECK_OK(filch_spawn(pool, latch_wait, &busy));
  AWAIT(pool_counters(pool).outside_tasks == 5);
  FILCH_RUN(pool, fork_unasked, &busy, &meeting, 5);
  cr_assert_eq(pool_counters(pool).steals, 5);
}

// A chain of joins, each asleep on a fork that the next thread stole. The last thief forks again.
struct chain {
  int links_left, parties;
  struct latch stolen;
};

static struct latch chain_is_built = {1}, joiners_sleep = {1};

static void extend_chain(void *arg) {
  struct chain *chain = arg;
  latch_arrive(&chain->stolen);
  if (chain->links_left > 0) {
    struct chain next = {chain->links_left - 1, chain->parties, {1}};
    filch_join(pool, latch_wait, &next.stolen, extend_chain, &next);
    return;
  }
  latch_arrive(&chain_is_built);
  latch_wait(&joiners_sleep);
  for (int round = 0; round < 10; round++) check_threads_meet(NULL, chain->parties);
}

static void begin_chain(void *chain, unsigned index) {
  (void)index;
  extend_chain(chain);
}

static void check_sleeping_joiners_help(int joiners) {
  pool = pool_of((unsigned)joiners);
  struct chain chain = {joiners, joiners + 1, {1}};
  struct team *caller = team_start(1, begin_chain, &chain);
  latch_wait(&chain_is_built);
  await_asleep("team");
  await_asleep(WORKER_NAME);
  latch_arrive(&joiners_sleep);
  team_join(caller);
}

Test(sharing, a_sleeping_joiner_helps_when_it_is_the_only_free_thread) {
  check_sleeping_joiners_help(1);
}

Test(sharing, every_joiner_of_a_long_chain_helps_its_last_thief) {
  check_sleeping_joiners_help(12);
}

static void spawn_three_and_meet(void *meeting) {
  for (int i = 0; i < 3; i++) CHECK_OK(filch_spawn(NULL, latch_meet, meeting));
  latch_meet(meeting);
}

Test(sharing, spawned_tasks_start_while_their_parent_is_blocked) {
  pool = pool_of(4);
  static struct latch meetings[40];
  for (size_t round = 0; round < LENGTH(meetings); round++) {
    if (round % 2 == 0) await_asleep(WORKER_NAME);
    meetings[round].count = 4;
    run_on_worker(pool, spawn_three_and_meet, &meetings[round]);
  }
}

Test(sharing, outside_tasks_wake_as_many_workers_as_they_need) {
  pool = pool_of(8);
  static struct latch meetings[40];
  for (size_t round = 0; round < LENGTH(meetings); round++) {
    if (round % 2 == 0) await_asleep(WORKER_NAME);
    meetings[round].count = 8;
    for (int i = 0; i < 8; i++) CHECK_OK(filch_spawn(pool, latch_meet, &meetings[round]));
    latch_wait(&meetings[round]);
  }
}
