// Sleep against wake. Nothing here has a timeout, so a lost wake-up is a deadlock.
#include "tests/model/scenario.h"

static filch_pool *pool;
static struct parcel parcels[4];
static cue has_run[4];

static void announce(void *parcel) {
  deliver(parcel);
  give_cue(&has_run[(struct parcel *)parcel - parcels]);
}

static void spawn(void (*task)(void *), size_t index) {
  EXPECT(filch_spawn(pool, task, pack(&parcels[index]).arg) == FILCH_OK);
}

static void destroy_and_count(size_t tasks) {
  destroy_pool(pool);
  for (size_t i = 0; i < tasks; i++) EXPECT(parcels[i].deliveries == 1);
}

// The second task arrives while the worker is anywhere on its way from the first to sleep.
static void a_task_meets_a_sleeper(void) {
  pool = resting_pool(1);
  for (size_t i = 0; i < 2; i++) {
    spawn(announce, i);
    await_cue(&has_run[i]);
  }
  destroy_and_count(2);
}
MODEL_TESTS(idle, a_task_meets_a_sleeper, BOUNDED(1, 1), RANDOM(5000))

static void await_the_next(void *parcel) {
  await_cue(&has_run[(struct parcel *)parcel - parcels + 1]);
  announce(parcel);
}

static void *spawn_second(void *unused) {
  spawn(await_the_next, 1);
  return unused;
}

// A burst wakes one worker, which must pass the role on before it blocks.
static void a_searcher_wakes_a_successor(void) {
  model_set_cpus(1 + 3 * model_choose(2));
  pool = resting_pool(3);
  spawn(announce, 3);
  pthread_t other = start(spawn_second, NULL);
  spawn(await_the_next, 0);
  spawn(announce, 2);
  await_cue(&has_run[0]);
  finish(other);
  destroy_and_count(4);
}
MODEL_TEST(idle, a_searcher_wakes_a_successor, RANDOM(5000))

static void spawn_and_block(void *parcel) {
  spawn(announce, 1);
  await_cue(&has_run[1]);
  spawn(announce, 2);
  await_cue(&has_run[2]);
  announce(parcel);
}

static void a_blocked_workers_spawns_are_taken(void) {
  pool = resting_pool(2);
  spawn(spawn_and_block, 0);
  await_cue(&has_run[0]);
  destroy_and_count(3);
}
MODEL_TESTS(idle, a_blocked_workers_spawns_are_taken, BOUNDED(1, 1), RANDOM(5000))

static void await_second(void *unused) {
  (void)unused;
  await_cue(&has_run[1]);
}

static void await_first_and_fork(void *unused) {
  (void)unused;
  await_cue(&has_run[0]);
  filch_join(pool, await_second, NULL, announce, pack(&parcels[1]).arg);
}

// The second fork has no fence, and races with the worker's last look.
static void a_private_fork_meets_a_sleeper(void) {
  model_set_cpus(1 + 3 * model_choose(2));
  pool = resting_pool(1);
  filch_join(pool, await_first_and_fork, NULL, announce, pack(&parcels[0]).arg);
  destroy_and_count(2);
}
MODEL_TESTS(idle, a_private_fork_meets_a_sleeper, BOUNDED(1, 1), RANDOM(10000))

static void spawn_another(void *parcel) {
  spawn(announce, 1);
  announce(parcel);
}

static _Atomic bool external_is_in;

static void stay_a_while(void *parcel) {
  STORE(&external_is_in, true, RELEASE);
  announce(parcel);
  filch_join(pool, deliver, pack(&parcels[3]).arg, spawn_another, pack(&parcels[0]).arg);
}

static void do_nothing(void *unused) { (void)unused; }

static void *visit(void *unused) {
  filch_join(pool, stay_a_while, pack(&parcels[2]).arg, do_nothing, NULL);
  return unused;
}

static void destroy_waits_for_tasks_and_externals(void) {
  pool = resting_pool(2);
  pthread_t external = start(visit, NULL);
  await_cue(&has_run[2]);
  while (!LOAD(&external_is_in, ACQUIRE))
    sched_yield();  // destroy waits only for those who came first
  destroy_and_count(4);
  finish(external);
}
MODEL_TEST(idle, destroy_waits_for_tasks_and_externals, RANDOM(5000))

static void declare_and_await_the_next(void *parcel) {
  filch_blocking_begin();
  await_the_next(parcel);
  filch_blocking_end();
}

// The only worker blocks, and either says so or is found out by the stall watch.
static void a_spare_stands_in(void) {
  pool = resting_pool(1);
  bool is_watched = model_choose(2);
  EXPECT(filch_pool_set_spares(pool, 1, is_watched) == FILCH_OK);
  for (size_t i = 0; i < 4; i += 2) {
    spawn(is_watched ? await_the_next : declare_and_await_the_next, i);
    spawn(announce, i + 1);
    await_cue(&has_run[i]);
  }
  destroy_and_count(4);
}
MODEL_TEST(idle, a_spare_stands_in, RANDOM(1500))

// The worker's last look is as it leaves, and whoever forks after that must start another.
static void a_fork_meets_a_worker_that_leaves_early(void) {
  model_set_cpus(1);
  model_demote_threads();
  pool = resting_pool(1);
  if (model_choose(2)) {
    filch_join(pool, await_first_and_fork, NULL, announce, pack(&parcels[0]).arg);
  } else {
    announce(pack(&parcels[0]).arg);
    filch_join(pool, await_second, NULL, announce, pack(&parcels[1]).arg);
  }
  destroy_and_count(2);
}
MODEL_TESTS(idle, a_fork_meets_a_worker_that_leaves_early, BOUNDED(1, 1), RANDOM(5000))
