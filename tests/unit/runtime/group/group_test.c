// Groups run each task once, and stop together.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/faults.h"
#include "tests/support/heap.h"
#include "tests/support/parallel.h"
#include "tests/support/random.h"
#include "tests/support/tally.h"
#include "tests/support/threads.h"

enum { SPAWNERS = 3 };

static filch_group *group;
static atomic_uint *tally;
static size_t task_count;

// The first SPAWNERS * 100 tasks come from outside, and each task spawns up to two more.
static int mark_and_spawn(void *counter) {
  size_t first = 2 * (size_t)((atomic_uint *)counter - tally) + SPAWNERS * 100UL;
  for (size_t i = first; i < first + 2 && i < task_count; i++) {
    CHECK_OK(filch_group_spawn(group, mark_and_spawn, &tally[i]));
  }
  return count_task(counter);
}

static void spawn_and_wait(void *unused, unsigned spawner) {
  (void)unused;
  for (size_t i = 0; i < 100; i++) {
    CHECK_OK(filch_group_spawn(group, mark_and_spawn, &tally[spawner * 100UL + i]));
  }
  CHECK_OK(filch_group_wait(group, NULL));
  for (size_t i = 0; i < 100; i++) CHECK(tally[spawner * 100UL + i] == 1);
}

static void check_each_task_runs_once(filch_pool *pool) {
  group = group_on(pool);
  for (int reuse = 0; reuse < 3; reuse++) {
    task_count = scaled(20000);
    tally = tally_create(task_count);
    team_join(team_start(SPAWNERS, spawn_and_wait, NULL));
    tally_finish(tally, task_count);
  }
  finish_group(group);
}

Test(group, runs_each_task_once) { for_pools_of_many_sizes(check_each_task_runs_once); }

static atomic_uint dropped;

static void note_drop(void *counter) {
  tally_mark(counter);
  atomic_fetch_add(&dropped, 1);
}

static filch_group *group_that_notes_drops(filch_pool *pool) {
  filch_group_config config = FILCH_GROUP_CONFIG_INIT;
  config.on_drop = note_drop;
  filch_group *made = NULL;
  CHECK_OK(filch_group_create(pool, &config, &made));
  return made;
}

static int fail_with(void *error) { return *(int *)error; }

Test(group, drops_the_unstarted_tasks_after_the_first_error) {
  filch_pool *pool = pool_of(1);
  struct hold hold;
  hold_worker(pool, &hold);
  group = group_that_notes_drops(pool);
  tally = tally_create(100);
  int failure = -5;
  for (size_t i = 0; i < 100; i++) {
    if (i == 30) CHECK_OK(filch_group_spawn(group, fail_with, &failure));
    CHECK_OK(filch_group_spawn(group, count_task, &tally[i]));
  }
  int error = 0;
  CHECK(filch_group_wait(group, &error) == FILCH_TASK_FAILED && error == -5);
  CHECK(dropped == 70 && filch_group_is_stopped(group));
  CHECK(filch_group_spawn(group, count_task, tally) == FILCH_CANCELLED);
  filch_group_cancel(group);
  CHECK(filch_group_wait(group, &error) == FILCH_TASK_FAILED && error == -5);
  CHECK_OK(filch_group_destroy(group));
  tally_finish(tally, 100);

  finish_group(group_on(pool));  // the next group starts afresh
  latch_arrive(&hold.release);
  CHECK_OK(filch_pool_destroy(pool));
}

static int run_until_stopped(void *started) {
  latch_arrive(started);
  AWAIT(filch_group_is_stopped(NULL));
  return 9;
}

Test(group, lets_a_running_task_see_a_cancel_and_finish) {
  filch_pool *pool = pool_of(1);
  group = group_that_notes_drops(pool);
  struct latch started = {1};
  CHECK_OK(filch_group_spawn(group, run_until_stopped, &started));
  latch_wait(&started);
  tally = tally_create(10);
  for (size_t i = 0; i < 10; i++) CHECK_OK(filch_group_spawn(group, count_task, &tally[i]));
  filch_group_cancel(group);
  int error = 1;
  CHECK(filch_group_wait(group, &error) == FILCH_CANCELLED && error == 0);
  CHECK(dropped == 10 && !filch_group_is_stopped(NULL));
  tally_finish(tally, 10);
  CHECK_OK(filch_group_destroy(group));
  CHECK_OK(filch_pool_destroy(pool));
}

// Groups made inside a task, which outlive it.
struct offspring {
  struct latch meeting;
  filch_group *from_loop[3], *grandchild, *independent;
};

static int make_grandchild(void *offspring) {
  ((struct offspring *)offspring)->grandchild = group_on(NULL);
  return 0;
}

static void make_group_in_each_iteration(size_t begin, size_t end, void *context) {
  struct offspring *offspring = context;
  for (; begin < end; begin++) {
    latch_meet(&offspring->meeting);  // so that each is on a thread of its own
    offspring->from_loop[begin] = group_on(NULL);
  }
}

static int make_offspring(void *context) {
  struct offspring *offspring = context;
  filch_for(NULL, 0, 3, make_group_in_each_iteration, offspring);
  filch_group *child = group_on(filch_common_pool());
  CHECK_OK(filch_group_spawn(child, make_grandchild, offspring));
  finish_group(child);
  filch_group_config config = FILCH_GROUP_CONFIG_INIT;
  config.is_independent = true;
  CHECK_OK(filch_group_create(NULL, &config, &offspring->independent));
  return 0;
}

static void check_cancelled(filch_group *nested) {
  CHECK(filch_group_spawn(nested, count_task, NULL) == FILCH_CANCELLED);
  CHECK(filch_group_wait(nested, NULL) == FILCH_CANCELLED);
  CHECK_OK(filch_group_destroy(nested));
}

Test(group, passes_a_stop_to_nested_groups_and_no_others) {
  filch_pool *pool = pool_of(2);
  for (unsigned round = 0; round < 40; round++) {
    struct offspring offspring = {.meeting = {3}};
    group = group_on(pool);
    CHECK_OK(filch_group_spawn(group, make_offspring, &offspring));
    if (round % 2) AWAIT(offspring.meeting.count < 3);  // a worker runs it, and not the waiter
    CHECK_OK(filch_group_wait(group, NULL));

    filch_group_cancel(offspring.from_loop[0]);
    CHECK(!filch_group_is_stopped(group) && !filch_group_is_stopped(offspring.grandchild));
    if (round % 3) {
      filch_group_cancel(group);
    } else {
      CHECK_OK(filch_group_spawn(group, fail_with, &(int){1}));
      CHECK(filch_group_wait(group, NULL) == FILCH_TASK_FAILED);
    }
    CHECK_OK(filch_group_destroy(group));
    filch_group *unrelated = group_on(pool);
    for (size_t i = 0; i < 3; i++) check_cancelled(offspring.from_loop[i]);
    check_cancelled(offspring.grandchild);
    finish_group(offspring.independent);
    finish_group(unrelated);
  }
  CHECK_OK(filch_pool_destroy(pool));
}

static int wait_for_own_group(void *depth) {
  CHECK(filch_group_wait(group, NULL) == FILCH_WOULD_DEADLOCK);
  CHECK(filch_group_destroy(group) == FILCH_WOULD_DEADLOCK);
  if (--*(int *)depth == 0) return 0;
  filch_group *inner = group_on(NULL);
  CHECK_OK(filch_group_spawn(inner, wait_for_own_group, depth));
  finish_group(inner);
  return 0;
}

Test(group, refuses_a_wait_from_its_own_tasks) {
  int depth = 200;
  group = group_on(NULL);
  CHECK_OK(filch_group_spawn(group, wait_for_own_group, &depth));
  finish_group(group);
  CHECK(depth == 0);
}

Test(group, is_finished_by_the_end_of_its_pool_and_outlives_it) {
  filch_pool *pool = pool_of(2);
  group = group_on(pool);
  tally = tally_create(1000);
  for (size_t i = 0; i < 1000; i++) CHECK_OK(filch_group_spawn(group, count_task, &tally[i]));
  CHECK_OK(filch_pool_destroy(pool));
  tally_finish(tally, 1000);
  CHECK(filch_group_spawn(group, count_task, NULL) == FILCH_SHUT_DOWN);
  finish_group(group);
}

static atomic_uint accepted, ran;

static int spawn_what_fits(void *unused) {
  (void)unused;
  for (int i = 0; i < 100; i++) {
    filch_status status = filch_group_spawn(group, count_task, &ran);
    CHECK(status == FILCH_OK || status == FILCH_NO_MEMORY);
    accepted += status == FILCH_OK;
  }
  return 0;
}

Test(group, runs_what_it_accepted_whenever_memory_runs_out) {
  for (long granted = 0, refused = 1; refused > 0; granted++) {
    filch_pool *pool = pool_of(1);
    fault_after(MEMORY, granted);
    filch_status status = filch_group_create(pool, NULL, &group);
    CHECK(status == FILCH_NO_MEMORY || (status == FILCH_OK && granted > 0));
    if (status == FILCH_OK) {
      filch_group_spawn(group, spawn_what_fits, NULL);
      spawn_what_fits(NULL);
      finish_group(group);
    }
    refused = fault_clear(MEMORY);
    CHECK(status == FILCH_OK || refused > 0);
    CHECK(ran == accepted);
    CHECK_OK(filch_pool_destroy(pool));
  }
}

static int spawn_a_burst(void *count) {
  for (unsigned i = 0; i < *(unsigned *)count; i++) {
    CHECK_OK(filch_group_spawn(group, count_task, &ran));
  }
  return 0;
}

Test(group, gives_back_the_memory_of_a_burst) {
  filch_pool *pool = pool_of(1);
  group = group_on(pool);
  long before = heap_in_use();
  struct hold hold;
  hold_worker(pool, &hold);
  unsigned count = 100000;
  CHECK_OK(filch_group_spawn(group, spawn_a_burst, &count));
  spawn_a_burst(&count);
  CHECK(heap_in_use() > before + MIB);
  CHECK_OK(filch_group_wait(group, NULL));
  latch_arrive(&hold.release);
  AWAIT(heap_in_use() < before + 128 * KIB);
  finish_group(group);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(group, names_a_bad_argument) {
  filch_group_config unset = {0};
  CHECK_INVALID(filch_group_create(NULL, &unset, &group), "FILCH_GROUP_CONFIG_INIT");
  CHECK_INVALID(filch_group_create(NULL, NULL, NULL), "group is NULL");
  CHECK_INVALID(filch_group_wait(NULL, NULL), "group is NULL");
  CHECK_INVALID(filch_group_spawn(NULL, count_task, NULL), "group is NULL");
  group = group_on(NULL);
  CHECK_INVALID(filch_group_spawn(group, NULL, NULL), "fn is NULL");
  filch_group_cancel(NULL);
  CHECK_OK(filch_group_destroy(NULL));
  finish_group(group);
}

static int wait_for_latch(void *latch) {
  latch_wait(latch);
  return 7;
}

Test(group, a_timed_wait_runs_no_task_and_leaves_the_group_as_it_was) {
  filch_pool *pool = pool_of(1);
  struct latch release = {1};
  CHECK_OK(filch_group_create(pool, NULL, &group));
  CHECK_OK(filch_group_wait_for(group, 0, NULL));
  for (int i = 0; i < 2; i++) CHECK_OK(filch_group_spawn(group, wait_for_latch, &release));
  int error = 1;
  cr_assert_eq(filch_group_wait_for(group, 0, &error), FILCH_TIMED_OUT);
  cr_assert_eq(filch_group_wait_for(group, 5 * MILLISECOND, &error), FILCH_TIMED_OUT);
  cr_assert_eq(error, 0);
  latch_arrive(&release);
  cr_assert_eq(filch_group_wait_for(group, HANG_TIME, &error), FILCH_TASK_FAILED);
  cr_assert_eq(error, 7);
  CHECK_OK(filch_group_destroy(group));
  CHECK_OK(filch_pool_destroy(pool));
}
