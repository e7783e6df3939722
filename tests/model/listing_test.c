// A group's entry in its pool's queue of pieces. Nobody waits for the group before its tasks have
// run, so a task whose group is not listed is a deadlock.
#include "executor/core/executor.h"
#include "tests/model/scenario.h"

enum { TASKS = 4 };

static struct parcel parcels[TASKS];
static cue has_run[TASKS];
static filch_group *groups[TASKS];

static int announce(void *parcel) {
  deliver(parcel);
  give_cue(&has_run[(struct parcel *)parcel - parcels]);
  return 0;
}

static filch_status spawn(filch_group *group, size_t index) {
  return filch_group_spawn(group, announce, pack(&parcels[index]).arg);
}

// The second task comes while the group is listed, or as the worker unlists it. With a waiter that
// has taken the first, the worker finds the entry stale.
static void a_spawn_meets_an_unlisting(void) {
  model_set_cpus(1);
  filch_pool *pool = resting_pool(1);
  model_explore(false);
  filch_group *group = new_group(pool);
  EXPECT(spawn(group, 0) == FILCH_OK);
  model_explore(true);
  if (model_choose(2)) EXPECT(filch_group_wait(group, NULL) == FILCH_OK);
  EXPECT(spawn(group, 1) == FILCH_OK);
  await_cue(&has_run[0]), await_cue(&has_run[1]);
  model_explore(false);
  EXPECT(filch_group_destroy(group) == FILCH_OK);
  destroy_pool(pool);
}
MODEL_TESTS(listing, a_spawn_meets_an_unlisting, BOUNDED(1, 1), RANDOM(4000))

static void *spawn_in_two_groups(void *first) {
  size_t index = (size_t)first;
  filch_status statuses[] = {spawn(groups[index], index), spawn(groups[index + 1], index + 1)};
  for (size_t i = 0; i < 2; i++) {
    if (statuses[i] == FILCH_OK) await_cue(&has_run[index + i]);
  }
  return NULL;
}

static void entries_overflow_without_memory(void) {
  filch_pool *pool = resting_pool(1 + model_choose(2));
  for (size_t i = 0; i < TASKS; i++) groups[i] = new_group(pool);
  pthread_t other = start(spawn_in_two_groups, (void *)2);
  model_run_short(true);
  spawn_in_two_groups(NULL);
  finish(other);
  model_run_short(false);
  for (size_t i = 0; i < TASKS; i++) EXPECT(filch_group_destroy(groups[i]) == FILCH_OK);
  destroy_pool(pool);
}
MODEL_TEST(listing, entries_overflow_without_memory, RANDOM(3000))

static void *spawn_and_destroy(void *group) {
  filch_status status = spawn(group, 1);
  EXPECT(status == FILCH_OK || status == FILCH_SHUT_DOWN);
  EXPECT(filch_group_destroy(group) == FILCH_OK);
  EXPECT(parcels[1].deliveries == (status == FILCH_OK));
  return NULL;
}

// An entry that nobody took would keep the record, and so the pool, for good.
static void a_group_is_destroyed_as_its_pool_ends(void) {
  filch_executor *executor = model_choose(2) ? new_executor(filch_preset_single()) : NULL;
  filch_pool *pool = executor ? executor->pool : resting_pool(1);
  filch_group *group = new_group(pool);
  if (model_choose(2)) EXPECT(spawn(group, 0) == FILCH_OK);
  pthread_t other = start(spawn_and_destroy, group);
  if (executor) {
    end_executor(executor);
  } else {
    destroy_pool(pool);
  }
  finish(other);
  EXPECT(parcels[0].deliveries == parcels[0].is_packed);
}
MODEL_TEST(listing, a_group_is_destroyed_as_its_pool_ends, RANDOM(6000))
