// Loops and groups, which share the slots and the sleep protocol with forks.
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

static void note_start(void *started) { give_cue(started); }

static void await_the_second(size_t begin, size_t end, void *unused) {
  (void)unused;
  if (begin == 0) await_cue(&has_run[1]);
  for (size_t i = begin; i < end; i++) announce(i);
}

// The loop's only fork is offered while the worker is anywhere on its way to sleep.
static void an_offer_meets_a_sleeper(void) {
  model_set_cpus(1 + 3 * model_choose(2));
  pool = resting_pool(1);
  pack(&parcels[0]), pack(&parcels[1]);
  static cue has_started;
  EXPECT(filch_spawn(pool, note_start, (void *)&has_started) == FILCH_OK);
  await_cue(&has_started);
  filch_for(pool, 0, 2, await_the_second, NULL);
  EXPECT(parcels[0].deliveries == 1 && parcels[1].deliveries == 1);
  destroy_pool(pool);
}
MODEL_TEST(parallel, an_offer_meets_a_sleeper, RANDOM(3000))

// A value is the items so far, one to a digit, so it shows their order.
static void append_items(size_t begin, size_t end, void *value, void *unused) {
  (void)unused;
  for (; begin < end; begin++) *(long *)value = *(long *)value * 10 + (long)begin + 1;
}

static void append_value(void *left, const void *right, void *unused) {
  (void)unused;
  for (long rest = *(const long *)right; rest > 0; rest /= 10) *(long *)left *= 10;
  *(long *)left += *(const long *)right;
}

static void emit_items(size_t begin, size_t end, void *value, void *unused) {
  static const long prefixes[ITEMS] = {0, 1, 12, 123, 1234, 12345};
  EXPECT(*(long *)value == prefixes[begin]);
  append_items(begin, end, value, unused);
  for (; begin < end; begin++) deliver(&parcels[begin]);
}

// With any grouping, the running total passes from thread to thread in the first pass.
static void a_scan_keeps_its_order(void) {
  pool = resting_pool(1 + model_choose(2));
  for (size_t i = 0; i < ITEMS; i++) pack(&parcels[i]);
  filch_reducer reducer = {sizeof(long), &(long){0}, append_items, append_value};
  filch_loop_options options = FILCH_LOOP_OPTIONS_INIT;
  options.any_grouping = model_choose(4);
  long total = 0;
  EXPECT(filch_scan(pool, 0, ITEMS, &reducer, emit_items, NULL, &total, &options) == FILCH_OK);
  EXPECT(total == 123456);
  expect_all_delivered();
  destroy_pool(pool);
}
MODEL_TEST(parallel, a_scan_keeps_its_order, RANDOM(3000))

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
