// Fork and join on whole pools: a joiner that steals back, sleeps and is woken.
#include "tests/model/scenario.h"

// Tasks are numbered as in a heap: the children of n are 2n and 2n + 1.
static struct parcel parcels[32];
static cue has_started[32];
static filch_pool *pool;

// The fork whose join this thread is in, or 0.
static _Thread_local size_t awaited;

static bool descends_from(size_t task, size_t ancestor) {
  while (task > ancestor) task /= 2;
  return task == ancestor;
}

static void begin(size_t task) {
  deliver(&parcels[task]);
  EXPECT(descends_from(task, awaited));
  give_cue(&has_started[task]);
}

#define FORK(name, function, task, ...) \
  pack(&parcels[task]);                 \
  FILCH_FORK(name, function, task, __VA_ARGS__)

#define JOIN(name, task)                                                \
  do {                                                                  \
    size_t outer = awaited;                                             \
    awaited = (task);                                                   \
    EXPECT(FILCH_JOIN(name) == awaited && parcels[awaited].deliveries); \
    awaited = outer;                                                    \
  } while (0)

// Each task blocks until its fork has begun. So every fork must reach another thread.
FILCH_TASK(size_t, chain, (size_t, task), (size_t, depth)) {
  begin(task);
  if (depth == 0) return task;
  FORK(child, chain, 2 * task, depth - 1);
  await_cue(&has_started[2 * task]);
  JOIN(child, 2 * task);
  return task;
}

// The same, but the fork that it blocks for comes second, so that it may well stay private.
FILCH_TASK(size_t, pair, (size_t, task), (size_t, depth)) {
  begin(task);
  if (depth == 0) return task;
  FORK(older, pair, 2 * task, 0);
  FORK(newer, pair, 2 * task + 1, depth - 1);
  await_cue(&has_started[2 * task + 1]);
  JOIN(newer, 2 * task + 1);
  JOIN(older, 2 * task);
  return task;
}

FILCH_TASK(size_t, tree, (size_t, task), (size_t, depth)) {
  begin(task);
  if (depth == 0) return task;
  FORK(left, tree, 2 * task, depth - 1);
  FORK(right, tree, 2 * task + 1, depth - 1);
  JOIN(right, 2 * task + 1);
  JOIN(left, 2 * task);
  return task;
}

#define RUN(function, task, depth) \
  (pack(&parcels[task]), EXPECT(FILCH_RUN(pool, function, task, depth) == (task)))

// With one worker, which blocks, only the joiner is left to run the grandchild.
static void a_joiner_steals_back(void) {
  pool = resting_pool(1);
  RUN(chain, 1, 2);
  destroy_pool(pool);
}
MODEL_TESTS(join, a_joiner_steals_back, BOUNDED(1, 1), RANDOM(5000))

static void a_joiner_forces_a_steal(void) {
  pool = resting_pool(1);
  RUN(pair, 1, 2);
  destroy_pool(pool);
}
MODEL_TESTS(join, a_joiner_forces_a_steal, BOUNDED(1, 1), RANDOM(5000))

static void a_joiner_follows_its_thiefs_thief(void) {
  model_set_cpus(1 + 3 * model_choose(2));
  pool = resting_pool(2);
  model_choose(2) ? RUN(chain, 1, 4) : RUN(pair, 1, 3);
  destroy_pool(pool);
}
MODEL_TEST(join, a_joiner_follows_its_thiefs_thief, RANDOM(4000))

static void *run_other_job(void *unused) {
  RUN(tree, 3, 2);
  return unused;
}

static void a_joiner_helps_only_descendants(void) {
  pool = resting_pool(2);
  pthread_t other = start(run_other_job, NULL);
  model_choose(2) ? RUN(tree, 2, 3) : RUN(pair, 2, 2);
  finish(other);
  destroy_pool(pool);
}
MODEL_TEST(join, a_joiner_helps_only_descendants, RANDOM(4000))

static void without_membarrier(void) {
  model_refuse_membarrier();
  pool = resting_pool(1 + model_choose(2));
  model_choose(2) ? RUN(tree, 1, 2) : RUN(pair, 1, 2);
  destroy_pool(pool);
}
MODEL_TEST(join, without_membarrier, RANDOM(3000))

// The library learns of it from a thief's call, while forks are private.
static void membarrier_is_refused_later(void) {
  pool = resting_pool(1 + model_choose(2));
  model_refuse_membarrier();
  model_choose(2) ? RUN(tree, 1, 3) : RUN(pair, 1, 2);
  destroy_pool(pool);
}
MODEL_TEST(join, membarrier_is_refused_later, RANDOM(3000))

// A fork that cannot be published stays private, and one without a frame runs at its join.
static void short_of_memory(void) {
  pool = resting_pool(2);
  model_run_short(true);
  RUN(tree, 1, 3);
  model_run_short(false);
  destroy_pool(pool);
}
MODEL_TEST(join, short_of_memory, RANDOM(3000))
