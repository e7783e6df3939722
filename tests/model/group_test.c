// A group's record between external threads: stopping, nesting, local deques that change hands, and
// reuse.
#include "runtime/group/group.h"

#include "runtime/pool/trim.h"
#include "runtime/sources/posted.h"
#include "tests/model/scenario.h"

static filch_pool *pool;
static filch_group *outer, *inner;
static struct parcel reason, parcels[4];

// As one of its tasks would.
static filch_group *make_group_in(const filch_group *parent) {
  struct filch_context context = {.scope = parent->scope};
  struct filch_outer_context own = filch_context_enter(&context, NULL);
  filch_group *made = new_group(pool);
  filch_context_leave(own);
  return made;
}

static void *destroy_group(void *group) {
  EXPECT(filch_group_destroy(group) == FILCH_OK);
  return NULL;
}

static void *cancel_outer(void *unused) {
  pack(&reason);
  filch_group_cancel(outer);
  return unused;
}

// Whoever sees the stop sees what came before it, and no look that comes too early hides it later.
static void a_stop_reaches_a_nested_group(void) {
  pool = held_pool();
  outer = new_group(pool);
  filch_group *stranger = new_group(pool);
  model_explore(true);
  pthread_t canceller = start(cancel_outer, NULL);
  inner = make_group_in(outer);
  if (model_choose(2)) filch_group_cancel(stranger);
  if (filch_group_is_stopped(model_choose(2) ? inner : outer)) deliver(&reason);
  finish(canceller);
  EXPECT(filch_group_is_stopped(inner));
  model_explore(false);
  destroy_group(inner), destroy_group(outer), destroy_group(stranger);
  destroy_pool(pool);
}
MODEL_TEST(group, a_stop_reaches_a_nested_group, BOUNDED(3, 2))

static filch_stop stop = FILCH_STOP_INIT;

static void *request_stop(void *unused) {
  pack(&reason);
  filch_stop_request(&stop);
  return unused;
}

static void a_request_to_stop_brings_its_reason(void) {
  pthread_t requester = start(request_stop, NULL);
  if (filch_stop_is_requested(&stop)) deliver(&reason);
  finish(requester);
}
MODEL_TEST(group, a_request_to_stop_brings_its_reason, BOUNDED(2, 1))

// The last holder makes the record vacant, or frees it if the pool has gone.
static void a_record_is_let_go_by_two(void) {
  pool = held_pool();
  outer = new_group(pool), inner = make_group_in(outer);
  bool outlasts_pool = model_choose(2);
  if (outlasts_pool) destroy_pool(pool);
  model_explore(true);
  pthread_t other = start(destroy_group, inner);
  destroy_group(outer);
  if (!outlasts_pool) destroy_group(new_group(pool));
  finish(other);
  if (!outlasts_pool) destroy_pool(pool);
}
MODEL_TEST(group, a_record_is_let_go_by_two, BOUNDED(1, 2))

static void a_nested_group_lets_go_as_the_outer_pool_ends(void) {
  filch_pool *outer_pool = pool = resting_pool(1);
  outer = new_group(pool);
  pool = resting_pool(1);
  inner = make_group_in(outer);
  destroy_group(outer);
  pthread_t other = start(destroy_group, inner);
  destroy_pool(outer_pool);
  finish(other);
  destroy_pool(pool);
}
MODEL_TEST(group, a_nested_group_lets_go_as_the_outer_pool_ends, RANDOM(2000))

static int deliver_one(void *parcel) {
  deliver(parcel);
  return 0;
}

static int spawn_the_next(void *parcel) {
  void *next = pack((struct parcel *)parcel + 1).arg;
  EXPECT(filch_group_spawn(outer, deliver_one, next) == FILCH_OK);
  return deliver_one(parcel);
}

static void *run_tasks(void *unused) {
  EXPECT(filch_group_wait(outer, NULL) == FILCH_OK);
  for (size_t i = 0; i < 4; i++) EXPECT(parcels[i].deliveries == 1);
  return unused;
}

// Each task that spawns needs a local deque, which another runner or a trim may just have let go.
static void a_local_deque_changes_hands(void) {
  pool = held_pool();
  outer = new_group(pool);
  for (size_t i = 0; i < 4; i += 2) {
    EXPECT(filch_group_spawn(outer, spawn_the_next, pack(&parcels[i]).arg) == FILCH_OK);
  }
  pthread_t runners[] = {start(run_tasks, NULL), start(run_tasks, NULL)};
  for (int i = 0; i < 3; i++) filch_trim_groups(pool, false), sched_yield();
  finish(runners[0]), finish(runners[1]);
  destroy_group(outer);
  destroy_pool(pool);
}
MODEL_TEST(group, a_local_deque_changes_hands, RANDOM(6000))

static cue has_spawned, is_checked;

static int spawn_and_block(void *parcel) {
  spawn_the_next(parcel);
  give_cue(&has_spawned);
  await_cue(&is_checked);
  return 0;
}

static int expect_a_call_for_workers(void *parcel) {
  await_cue(&has_spawned);
  EXPECT(LOAD(&outer->is_listed, SEQ_CST) && filch_posted_estimate(pool) > 0);
  give_cue(&is_checked);
  return spawn_the_next(parcel);
}

// Whoever takes the last queued task withdraws the group, just as a new local deque gets a task.
static void a_spawn_meets_a_withdrawal(void) {
  pool = held_pool();
  outer = new_group(pool);
  EXPECT(filch_group_spawn(outer, spawn_and_block, pack(&parcels[0]).arg) == FILCH_OK);
  EXPECT(filch_group_spawn(outer, expect_a_call_for_workers, pack(&parcels[2]).arg) == FILCH_OK);
  pthread_t other = start(run_tasks, NULL);
  run_tasks(NULL);
  finish(other);
  destroy_group(outer);
  destroy_pool(pool);
}
MODEL_TEST(group, a_spawn_meets_a_withdrawal, RANDOM(3000))
