// Workers held in the middle of handing over work, a result or a wake-up.
#include <criterion/criterion.h>

#include "tests/support/heap.h"
#include "tests/support/pools.h"
#include "tests/support/race.h"
#include "tests/support/threads.h"

static filch_pool *pool;
static struct race_gate *gate;

static void destroy_pool(void) { CHECK_OK(filch_pool_destroy(pool)); }

TestSuite(handoff, .fini = destroy_pool);

static void hold_worker_on_its_way_to_sleep(const char *point) {
  pool = pool_of(1);
  await_asleep(WORKER_NAME);
  gate = race_hold(point, 1);
  run_on_worker(pool, do_nothing, NULL);
  race_await_held(gate);
}

static void check_task_is_not_missed_at(const char *point) {
  hold_worker_on_its_way_to_sleep(point);
  struct latch ran = {1};
  CHECK_OK(filch_spawn(pool, latch_arrive, &ran));
  race_release(gate);
  latch_wait(&ran);
}

Test(handoff, a_task_comes_just_before_the_last_look) {
  check_task_is_not_missed_at("idle flagged");
}

Test(handoff, a_task_comes_just_after_the_last_look) { check_task_is_not_missed_at("idle looked"); }

static struct latch fork_ran = {1};

static void release_and_await_fork(void *unused) {
  (void)unused;
  race_release(gate);
  latch_wait(&fork_ran);
}

static void check_fork_is_not_missed_at(const char *point) {
  hold_worker_on_its_way_to_sleep(point);
  filch_join(pool, release_and_await_fork, NULL, latch_arrive, &fork_ran);
}

Test(handoff, a_fork_comes_just_before_the_last_look) {
  check_fork_is_not_missed_at("idle flagged");
}

Test(handoff, a_fork_comes_just_after_the_last_look) { check_fork_is_not_missed_at("idle looked"); }

static void fork_once_the_slot_looks_empty(void *unused) {
  race_await_held(gate);
  filch_join(NULL, release_and_await_fork, unused, latch_arrive, &fork_ran);
}

Test(handoff, a_fork_comes_as_its_empty_slot_is_being_unlisted) {
  pool = pool_of(1);
  await_asleep(WORKER_NAME);
  gate = race_hold("slot unlist", 1);
  filch_join(pool, fork_once_the_slot_looks_empty, NULL, do_nothing, NULL);
}

static struct latch stolen = {1};

static void join_on_a_worker(void *thief) {
  filch_join(NULL, latch_wait, &stolen, *(void (**)(void *))thief, NULL);
}

static void finish_as_the_joiner_dozes_off(void *unused) {
  (void)unused;
  latch_arrive(&stolen);
  race_await_held(gate);
}

Test(handoff, a_thief_finishes_just_before_its_joiner_sleeps) {
  pool = pool_of(2);
  gate = race_hold("join sleep", 1);
  static void (*thief)(void *) = finish_as_the_joiner_dozes_off;
  CHECK_OK(filch_spawn(pool, join_on_a_worker, &thief));
  race_await_held(gate);
  await_asleep(WORKER_NAME);
  race_release(gate);
  await_asleep(WORKER_NAME);
  check_threads_meet(pool, 3);
}

static void fork_as_the_joiner_dozes_off(void *unused) {
  finish_as_the_joiner_dozes_off(unused);
  filch_join(NULL, release_and_await_fork, NULL, latch_arrive, &fork_ran);
}

Test(handoff, a_thief_forks_just_before_its_joiner_sleeps) {
  pool = pool_of(2);
  gate = race_hold("join sleep", 1);
  void (*thief)(void *) = fork_as_the_joiner_dozes_off;
  run_on_worker(pool, join_on_a_worker, &thief);
}

static void await_held(void *unused) {
  (void)unused;
  race_await_held(gate);
}

FILCH_TASK(void, arrive, (struct latch *, latch)) { latch_arrive(latch); }

// The fork lies in a chunk of frames that is freed once the job is over.
FILCH_TASK(void, be_robbed_at_depth, (int, depth), (struct latch *, fillers)) {
  if (depth == 0) {
    latch_wait(fillers);
    await_asleep(WORKER_NAME);
    gate = race_hold("stolen done", 1);
    filch_join(NULL, await_held, NULL, do_nothing, NULL);
    return;
  }
  FILCH_FORK(filler, arrive, fillers);
  FILCH_CALL(be_robbed_at_depth, depth - 1, fillers);
  FILCH_JOIN(filler);
}

Test(handoff, a_thief_does_not_touch_a_frame_that_it_has_finished) {
  pool = pool_of(2);
  long before = heap_in_use();
  enum { DEPTH = 4000 };
  struct latch fillers = {DEPTH};
  FILCH_RUN(pool, be_robbed_at_depth, DEPTH, &fillers);
  AWAIT(heap_in_use() < before + 128 * KIB);
  race_release(gate);
  check_threads_meet(pool, 3);
}

// The first fork of a job is offered at once. The second, made while the worker is busy with the
// first, can be had only by a forced steal.
static struct latch first_began = {1}, second_forked = {1};
static atomic_int second_runs, third_runs;

static void run_first(void *unused) {
  (void)unused;
  latch_arrive(&first_began);
  latch_wait(&second_forked);
}

static void count(void *runs) { ++*(atomic_int *)runs; }

static void let_the_forced_steal_begin(void *unused) {
  latch_arrive(&second_forked);
  await_held(unused);
}

static void let_the_forced_steal_go_on(void *unused) {
  (void)unused;
  race_release(gate);
  AWAIT(third_runs > 0);
}

static void join_under_a_thief_and_reuse_the_frame(void *unused) {
  latch_wait(&first_began);
  filch_join(NULL, let_the_forced_steal_begin, unused, count, &second_runs);
  CHECK(second_runs == 1);
  filch_join(NULL, let_the_forced_steal_go_on, unused, count, &third_runs);
}

static void check_late_thief_at(const char *point) {
  pool = pool_of(1);
  gate = race_hold(point, 1);
  filch_join(pool, join_under_a_thief_and_reuse_the_frame, NULL, run_first, NULL);
  await_asleep(WORKER_NAME);
  cr_assert(second_runs == 1 && third_runs == 1);
}

Test(handoff, a_join_overtakes_a_forcing_thiefs_mark) { check_late_thief_at("forced steal mark"); }

Test(handoff, a_join_overtakes_a_forcing_thiefs_claim) {
  check_late_thief_at("forced steal claim");
}
