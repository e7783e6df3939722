// Loops and groups, which share the lanes and the sleep protocol with forks.
#include "tests/model/scenario.h"

enum { ITEMS = 6 };

static struct parcel parcels[ITEMS];
static cue has_run[ITEMS];
static filch_pool *pool;
static filch_group *group;

static void announce(size_t index) {
  deliver(&parcels[index]);
  give_cue(&has_run[index]);
}

static void expect_all_delivered(void) {
  for (size_t i = 0; i < ITEMS; i++) EXPECT(parcels[i].deliveries == 1);
}

// The first item blocks until the last has run, so the loop must be shared.
static void run_items(size_t begin, size_t end, void *unused) {
  (void)unused;
  if (begin == 0) await_cue(&has_run[ITEMS - 1]);
  for (size_t i = begin; i < end; i++) announce(i);
}

static void a_loop_is_shared(void) {
  pool = resting_pool(1 + model_choose(2));
  for (size_t i = 0; i < ITEMS; i++) pack(&parcels[i]);
  filch_for(pool, 0, ITEMS, run_items, NULL);
  expect_all_delivered();
  destroy_pool(pool);
}
MODEL_TEST(parallel, a_loop_is_shared, RANDOM(4000))

static int run_task(void *parcel);

static void spawn(size_t index) {
  void *parcel = pack(&parcels[index]).arg;
  if (filch_group_spawn(group, run_task, parcel) != FILCH_OK) deliver(parcel);
}

static void announce_parcel(void *parcel) { announce((size_t)((struct parcel *)parcel - parcels)); }

static void await_last(void *unused) {
  (void)unused;
  await_cue(&has_run[ITEMS - 1]);
}

// Task 0 spawns two more. Task 1 blocks on its fork, which another thread must then take.
static int run_task(void *parcel) {
  announce_parcel(parcel);
  if (parcel == &parcels[0]) spawn(3), spawn(4);
  if (parcel == &parcels[1]) {
    filch_join(pool, await_last, NULL, announce_parcel, pack(&parcels[ITEMS - 1]).arg);
  }
  return 0;
}

static void run_group(bool is_cancelled) {
  pool = resting_pool(1 + model_choose(2));
  filch_group_config config = FILCH_GROUP_CONFIG_INIT;
  config.on_drop = deliver;
  EXPECT(filch_group_create(pool, &config, &group) == FILCH_OK);
  for (size_t i = 0; i < 3; i++) spawn(i);
  if (is_cancelled) filch_group_cancel(group);
  EXPECT(filch_group_wait(group, NULL) == (is_cancelled ? FILCH_CANCELLED : FILCH_OK));
  for (size_t i = 0; i < ITEMS; i++) EXPECT(parcels[i].deliveries == parcels[i].is_packed);
  if (!is_cancelled) expect_all_delivered();
  EXPECT(filch_group_destroy(group) == FILCH_OK);
  destroy_pool(pool);
}

static void a_group_is_awaited(void) { run_group(false); }
MODEL_TEST(parallel, a_group_is_awaited, RANDOM(4000))

static void a_group_is_cancelled(void) { run_group(true); }
MODEL_TEST(parallel, a_group_is_cancelled, RANDOM(2000))
