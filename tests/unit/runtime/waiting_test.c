// No work of a loop or a group is stranded, and their waiters help with nothing else.
#include <criterion/criterion.h>
#include <pthread.h>

#include "tests/support/parallel.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

enum { THREADS = 8 };

// Cheap without a latch. With one, it returns only if all but the first `skipped` run at once.
struct site {
  struct latch *meeting;
  size_t skipped;
};

static void meet_if_asked(size_t begin, size_t end, void *context) {
  const struct site *site = context;
  for (; site->meeting && begin < end; begin++) {
    if (begin >= site->skipped) latch_meet(site->meeting);
  }
}

static void check_site_turns_slow(void *pool) {
  for (size_t skipped = 0; skipped < 3; skipped++) {
    for (int call = 0; call < 300; call++) {
      filch_for(pool, 0, THREADS, meet_if_asked, &(struct site){NULL, 0});
    }
    struct latch meeting = {THREADS - (int)skipped};
    filch_for(pool, 0, THREADS, meet_if_asked, &(struct site){&meeting, skipped});
  }
}

Test(stranding, blocked_iterations_get_a_thread_each_at_a_site_that_was_cheap) {
  filch_pool *pool = pool_of(THREADS - 1);
  for (unsigned round = 0; round < scaled(20); round++) check_site_turns_slow(pool);
  CHECK_OK(filch_pool_destroy(pool));
  pool = pool_of(THREADS);
  for (unsigned round = 0; round < scaled(20); round++) {
    run_on_worker(pool, check_site_turns_slow, NULL);
  }
  CHECK_OK(filch_pool_destroy(pool));
}

static void meet_in_fold(size_t begin, size_t end, void *value, void *latch) {
  (void)value;
  meet_in_each_iteration(begin, end, latch);
}

static void keep_left(void *left, const void *right, void *unused) {
  (void)left, (void)right, (void)unused;
}

static void meet_in_tile(const filch_area *tile, void *latch) {
  (void)tile;
  latch_meet(latch);
}

static void meet_in_inner_loops(size_t begin, size_t end, void *latch) {
  for (; begin < end; begin++) filch_for(NULL, 0, THREADS / 2, meet_in_each_iteration, latch);
}

Test(stranding, sleeping_workers_wake_for_every_kind_of_loop) {
  filch_pool *pool = pool_of(THREADS - 1);
  struct latch meetings[] = {{THREADS}, {THREADS}, {THREADS}, {THREADS}};
  await_asleep(WORKER_NAME);
  filch_for(pool, 0, THREADS, meet_in_each_iteration, &meetings[0]);
  await_asleep(WORKER_NAME);
  filch_for(pool, 0, 2, meet_in_inner_loops, &meetings[1]);
  await_asleep(WORKER_NAME);
  CHECK_OK(filch_for_tiles(pool, (filch_area){0, 2, 0, 4}, 0, 0, meet_in_tile, &meetings[2], NULL));
  await_asleep(WORKER_NAME);
  filch_reducer reducer = {1, "", meet_in_fold, keep_left};
  CHECK_OK(filch_reduce(pool, 0, THREADS, &reducer, &meetings[3], &(char){0}, NULL));
  CHECK_OK(filch_pool_destroy(pool));
}

static filch_group *group;

static int spawn_the_rest_and_meet(void *latch) {
  for (int i = 1; i < THREADS; i++) CHECK_OK(filch_group_spawn(group, meet_task, latch));
  return meet_task(latch);
}

static int meet_in_a_loop(void *latch) {
  filch_for(NULL, 0, THREADS, meet_in_each_iteration, latch);
  return 0;
}

static int meet_in_a_nested_group(void *latch) {
  filch_group *inner = group_on(NULL);
  for (int i = 0; i < THREADS; i++) CHECK_OK(filch_group_spawn(inner, meet_task, latch));
  finish_group(inner);
  return 0;
}

struct late_task {
  int (*fn)(void *);
  struct latch started, meeting;
};

static int run_once_the_waiter_sleeps(void *context) {
  struct late_task *task = context;
  latch_arrive(&task->started);
  await_asleep("team");
  return task->fn(&task->meeting);
}

static void wait_for_group(void *unused, unsigned index) {
  (void)unused, (void)index;
  CHECK_OK(filch_group_wait(group, NULL));
}

Test(stranding, a_sleeping_waiter_wakes_for_whatever_its_tasks_start) {
  int (*const ways[])(void *) = {spawn_the_rest_and_meet, meet_in_a_loop, meet_in_a_nested_group};
  filch_pool *pool = pool_of(THREADS - 1);
  group = group_on(pool);
  for (size_t round = 0; round < 5 * LENGTH(ways); round++) {
    struct late_task task = {ways[round % LENGTH(ways)], {1}, {THREADS}};
    CHECK_OK(filch_group_spawn(group, run_once_the_waiter_sleeps, &task));
    latch_wait(&task.started);
    team_join(team_start(1, wait_for_group, NULL));
  }
  finish_group(group);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(stranding, a_task_runs_although_nobody_waits_for_its_group) {
  filch_pool *pool = pool_of(2);
  group = group_on(pool);
  uint64_t random = random_seed(0);
  for (unsigned round = 0; round < scaled(3000); round++) {
    struct latch done = {1};
    spin_for(random_below(&random, 100) * MICROSECOND);  // before and after the workers sleep
    CHECK_OK(filch_group_spawn(group, arrive_task, &done));
    latch_wait(&done);
  }
  finish_group(group);
  CHECK_OK(filch_pool_destroy(pool));
}

static atomic_bool is_over;

static int respawn(void *own_group) {
  if (!is_over) CHECK_OK(filch_group_spawn(own_group, respawn, own_group));
  return 0;
}

static void resubmit(void *unused) {
  if (!is_over) CHECK_OK(filch_spawn(NULL, resubmit, unused));
}

Test(stranding, endless_work_starves_nothing_else) {
  filch_pool *pool = pool_of(1);
  filch_group *groups[] = {group_on(pool), group_on(pool), group_on(pool)};
  CHECK_OK(filch_spawn(pool, resubmit, NULL));
  for (size_t i = 0; i < 2; i++) CHECK_OK(filch_group_spawn(groups[i], respawn, groups[i]));
  for (size_t i = 0; i < LENGTH(groups); i++) {
    struct latch done = {2};
    CHECK_OK(filch_spawn(pool, latch_arrive, &done));
    CHECK_OK(filch_group_spawn(groups[i], arrive_task, &done));
    latch_wait(&done);
  }
  is_over = true;
  for (size_t i = 0; i < LENGTH(groups); i++) finish_group(groups[i]);
  CHECK_OK(filch_pool_destroy(pool));
}

// Outer tasks, each of which waits for a loop and a group of its own.

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Thread_local bool is_in_outer_task;
static atomic_uint outer_tasks_run;

static void dawdle_in_loop(size_t begin, size_t end, void *unused) {
  (void)unused;
  spin_for((int64_t)(end - begin) * 3 * MICROSECOND);
}

static int dawdle_in_task(void *unused) {
  filch_for(NULL, 0, 4, dawdle_in_loop, unused);
  return 0;
}

static int outer_task(void *mutex) {
  CHECK(!is_in_outer_task);  // so they never pile up on one stack
  is_in_outer_task = true;
  if (mutex) CHECK(pthread_mutex_lock(mutex) == 0);
  filch_for(NULL, 0, 8, dawdle_in_loop, NULL);
  filch_group *inner = group_on(NULL);
  for (int i = 0; i < 3; i++) CHECK_OK(filch_group_spawn(inner, dawdle_in_task, NULL));
  finish_group(inner);
  if (mutex) CHECK(pthread_mutex_unlock(mutex) == 0);
  is_in_outer_task = false;
  return count_task(&outer_tasks_run);
}

static void outer_iterations(size_t begin, size_t end, void *mutex) {
  for (; begin < end; begin++) outer_task(mutex);
}

static void check_outer_tasks_stay_apart(pthread_mutex_t *mutex) {
  unsigned count = scaled(1000);
  filch_pool *pool = pool_of(4);
  group = group_on(pool);
  for (unsigned i = 0; i < count; i++) CHECK_OK(filch_group_spawn(group, outer_task, mutex));
  filch_for(pool, 0, count, outer_iterations, mutex);
  finish_group(group);
  CHECK(outer_tasks_run == 2 * count);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(helping, a_lock_may_be_held_across_a_wait) { check_outer_tasks_stay_apart(&lock); }

Test(helping, unrelated_tasks_never_share_a_stack) { check_outer_tasks_stay_apart(NULL); }

static int await_turn_and_pass_it_on(void *turn) {
  latch_wait(turn);
  filch_group *inner = group_on(NULL);
  CHECK_OK(filch_group_spawn(inner, dawdle_in_task, NULL));
  finish_group(inner);
  dawdle_in_task(NULL);
  latch_arrive((struct latch *)turn + 1);
  return 0;
}

Test(helping, a_waiter_is_not_buried_under_a_task_that_waits_for_it) {
  filch_pool *pool = pool_of(2);
  for (unsigned round = 0; round < scaled(200); round++) {
    struct latch turns[] = {{0}, {1}, {1}, {1}, {1}};
    group = group_on(pool);
    for (size_t i = 0; i < 4; i++) {
      CHECK_OK(filch_group_spawn(group, await_turn_and_pass_it_on, &turns[i]));
    }
    finish_group(group);
    CHECK(latch_is_open(&turns[4]));
  }
  CHECK_OK(filch_pool_destroy(pool));
}

static int wait_task(void *latch) {
  latch_wait(latch);
  return 0;
}

Test(helping, the_common_pool_finds_a_thread_for_a_task_that_blocked_ones_wait_for) {
  struct latch released = {1};
  group = group_on(NULL);
  for (unsigned i = 0; i <= filch_pool_workers(NULL); i++) {
    CHECK_OK(filch_group_spawn(group, wait_task, &released));
  }
  CHECK_OK(filch_group_spawn(group, arrive_task, &released));
  finish_group(group);
}

static int hold_in_task(void *hold) {
  be_held(hold);
  return 0;
}

Test(helping, a_waiter_leaves_other_work_alone_and_sleeps) {
  filch_pool *pool = pool_of(1);
  struct hold awaited = {{1}, {1}};
  struct hold long_task = {{1}, {1}};
  struct latch spawned_task = {1};
  group = group_on(pool);
  filch_group *other = group_on(pool);
  CHECK_OK(filch_group_spawn(group, hold_in_task, &awaited));
  latch_wait(&awaited.started);
  CHECK_OK(filch_group_spawn(other, hold_in_task, &long_task));
  CHECK_OK(filch_spawn(pool, latch_arrive, &spawned_task));

  struct team *waiters = team_start(2, wait_for_group, NULL);
  await_asleep("team");
  CHECK(!latch_is_open(&long_task.started) && !latch_is_open(&spawned_task));
  latch_arrive(&awaited.release);
  team_join(waiters);

  latch_arrive(&long_task.release);
  finish_group(other);
  finish_group(group);
  CHECK_OK(filch_pool_destroy(pool));
}
