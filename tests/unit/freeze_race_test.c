// Lock-freedom. One thread is frozen at a race point, the other workers fall asleep, and then new
// work of every kind must still finish on the same pool and executor. freeze_points_test.sh checks
// that no point is left out.
#include <criterion/criterion.h>

#include "tests/support/futures.h"
#include "tests/support/race.h"
#include "tests/support/threads.h"

// More than the frozen thread and all that may be waiting for it, in jobs as shallow as these.
enum { WORKERS = 8, PROVOKERS = 2, BURST = 300 };

static filch_pool *pool;
static filch_executor *executor;

// Each job returns once its work is done, and checks that.

static void nap(void *count) {
  sleep_for(50 * MICROSECOND);
  ++*(atomic_int *)count;
}

static void fork_pair(void *count) { filch_join(NULL, nap, count, nap, count); }

static void fork_three(void *count) { filch_join(NULL, fork_pair, count, nap, count); }

static void forks(void) {
  atomic_int count = 0;
  filch_join(pool, fork_three, &count, nap, &count);
  CHECK(count == 4 && FILCH_RUN(pool, fib, 2) == 1);
}

static void nap_for_each(size_t begin, size_t end, void *count) {
  for (; begin < end; begin++) nap(count);
}

static void loops(void) {
  atomic_int count = 0;
  filch_for(pool, 0, 2, nap_for_each, &count);
  CHECK(count == 2);
}

static int nap_in_group(void *count) {
  nap(count);
  return 0;
}

static void groups(void) {
  atomic_int count = 0;
  filch_group *group = NULL;
  CHECK_OK(filch_group_create(pool, NULL, &group));
  for (int i = 0; i < 3; i++) CHECK_OK(filch_group_spawn(group, nap_in_group, &count));
  AWAIT(atomic_load(&count) > 0);  // so a worker has run one
  CHECK_OK(filch_group_destroy(group));
  CHECK(count == 3);
}

static void spawn_arrival(void *done) { CHECK_OK(filch_spawn(NULL, latch_arrive, done)); }

static void spawns(void) {
  struct latch done = {BURST};
  for (int i = 0; i < BURST; i++) CHECK_OK(filch_spawn(pool, spawn_arrival, &done));
  latch_wait(&done);
}

static int make_one(void *unused, void **result) {
  (void)unused;
  *result = box(1);
  return 0;
}

static filch_future *submit_one(void) {
  filch_future *future = NULL;
  CHECK_OK(filch_submit_callable(executor, &(filch_callable){make_one, NULL, NULL, box_destroy},
                                 &future));
  return future;
}

static void submits(void) {
  filch_future *futures[BURST];
  for (int i = 0; i < BURST; i++) {
    futures[i] = submit_one();
    if (i % 2) filch_future_cancel(futures[i], false, NULL);
  }
  for (int i = 0; i < BURST; i++) {
    CHECK(i % 2 || number_in(futures[i]) == 1);
    filch_future_release(futures[i]);
  }
}

static void check_and_release(filch_future *future, long number) {
  void *value = NULL;
  CHECK_OK(filch_future_get(future, FILCH_FOREVER, &value));
  CHECK(unbox(value) == number);
  filch_future_release(future);
}

static void chains(void) {
  struct pending source = pending_create();
  filch_future *chain = one_more_than(source.future), *composed = submit_one();
  for (int i = 0; i < 8; i++) CHECK_OK(filch_future_then(&chain, add_one, NULL, &run_inline));
  CHECK_OK(filch_future_compose(&composed, follow, chain, &run_inline));
  pending_complete(source, 1);
  check_and_release(composed, 10);
  pending_release(source);
}

static void await_a_stage(void *done) {
  filch_stage_options options = run_on(executor);
  filch_future *chain = submit_one();
  CHECK_OK(filch_future_then(&chain, add_one, NULL, &options));
  check_and_release(chain, 2);
  latch_arrive(done);
}

static void gets(void) {
  struct latch done = {1};
  CHECK_OK(filch_execute(executor, await_a_stage, &done));
  latch_wait(&done);
}

static int tick_twice(void *ticks, uint64_t missed) {
  (void)missed;
  return ++*(int *)ticks == 2 ? FILCH_END_SERIES : 0;
}

static void ticks(void) {
  int count = 0;
  filch_periodic periodic = FILCH_PERIODIC_INIT;
  periodic.fn = tick_twice;
  periodic.arg = &count;
  periodic.period_ns = 200 * MICROSECOND;
  filch_future *series = NULL;
  CHECK_OK(filch_schedule_periodic(executor, &periodic, &series));
  CHECK(status_of(series) == FILCH_OK && count == 2);
  filch_future_release(series);
}

static void (*const jobs[])(void) = {forks, loops, groups, spawns, submits, chains, gets, ticks};

static void (*provocation)(void);
static atomic_bool is_frozen;

static void provoke(void *unused, unsigned index) {
  (void)unused, (void)index;
  while (!is_frozen) provocation();
}

static void check_others_go_on(const char *point, void (*job)(void)) {
  pool = pool_of(WORKERS);
  executor = executor_sized(WORKERS, WORKERS, (size_t)(PROVOKERS + 1) * BURST);
  CHECK(filch_executor_prestart(executor, WORKERS) == WORKERS);
  provocation = job;
  race_delay_randomly(4);  // some points are reached only behind a slow thread
  struct race_gate *gate = race_hold(point, 1);
  struct team *provokers = team_start(PROVOKERS, provoke, NULL);
  race_await_held(gate);
  is_frozen = true;
  race_delay_randomly(0);

  await_asleep(WORKER_NAME);
  check_threads_meet(pool, 2);
  for (size_t i = 0; i < LENGTH(jobs); i++) jobs[i]();

  race_release(gate);
  team_join(provokers);
  CHECK_OK(filch_executor_destroy(executor));
  CHECK_OK(filch_pool_destroy(pool));
  AWAIT(boxes_alive() == 0);
}

#define FREEZE(name, point, job) \
  Test(freeze, name) { check_others_go_on(point, job); }

FREEZE(pushing_a_fork, "deque push", forks)
FREEZE(pushing_a_spawned_task, "deque push", spawns)
FREEZE(publishing, "publish", forks)
FREEZE(popping, "deque pop", forks)
FREEZE(revoking_a_mark, "join revoke", forks)
FREEZE(about_to_sleep_in_a_join, "join sleep", forks)

FREEZE(before_claiming_a_fork, "deque peek", forks)
FREEZE(before_claiming_a_spawned_task, "deque peek", spawns)
FREEZE(after_claiming_a_fork, "steal", forks)
FREEZE(marking_for_a_forced_steal, "forced steal mark", forks)
FREEZE(claiming_in_a_forced_steal, "forced steal claim", forks)
FREEZE(finishing_a_stolen_fork, "stolen done", forks)
FREEZE(taking_an_offer, "offer taken", loops)
FREEZE(joining_an_offer, "offer join", loops)

FREEZE(ending_a_groups_run, "group run ended", groups)
FREEZE(unlisting_a_group, "group unlist", groups)
FREEZE(about_to_sleep_for_a_group, "join sleep", groups)

FREEZE(filling_a_pools_entry, "queue fill", spawns)
FREEZE(filling_an_executors_entry, "queue fill", submits)
FREEZE(appending_a_ring, "queue append", spawns)
FREEZE(measuring_the_queue, "queue measure", submits)
FREEZE(taking_from_a_pool, "queue peek", spawns)
FREEZE(taking_from_an_executor, "queue peek", submits)
FREEZE(taking_from_a_group, "queue peek", groups)
FREEZE(skipping_an_entry, "queue skip", spawns)

FREEZE(having_claimed_a_promise, "future claimed", chains)
FREEZE(having_settled_a_task, "future settled", submits)
FREEZE(cancelling, "revoke queued", submits)
FREEZE(adding_a_listener, "listeners locked", chains)
FREEZE(following_a_future, "listener followed", chains)
FREEZE(taking_a_source, "listener source taken", chains)
FREEZE(lending_a_source, "listener source lent", gets)
FREEZE(appending_to_a_series, "series append", chains)
FREEZE(about_to_sleep_for_a_future, "wait sleep", ticks)
FREEZE(rearming_a_series, "periodic rearm", ticks)
