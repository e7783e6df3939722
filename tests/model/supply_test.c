// A piece of work must get a thread while its maker blocks until it has run.
#include "runtime/os/clock.h"
#include "tests/model/scenario.h"

enum kind { FORK, SPAWN, GROUP_TASK, KINDS };

static enum kind kind;
static bool declares;  // the maker says that it blocks
static struct parcel parcel;
static cue has_run, is_done;

static void announce(void *arg) {
  deliver(arg);
  give_cue(&has_run);
}

static int announce_in_group(void *arg) {
  announce(arg);
  return 0;
}

static void block(void *unused) {
  (void)unused;
  if (declares) filch_blocking_begin();
  await_cue(&has_run);
  if (declares) filch_blocking_end();
}

static void make_piece_in(filch_pool *pool) {
  pack(&parcel);
  filch_group *group = kind == GROUP_TASK ? new_group(pool) : NULL;
  if (group) EXPECT(filch_group_spawn(group, announce_in_group, &parcel) == FILCH_OK);
  if (kind == SPAWN) EXPECT(filch_spawn(pool, announce, &parcel) == FILCH_OK);
  if (kind == FORK) filch_join(pool, block, NULL, announce, &parcel);
  block(NULL);
  EXPECT(filch_group_destroy(group) == FILCH_OK);
}

static void make_piece(void *unused) {
  (void)unused;
  make_piece_in(NULL);
  give_cue(&is_done);
}

static filch_executor *executor_of(unsigned core, unsigned most, int64_t keep_alive) {
  kind = model_choose(KINDS);
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.core_threads = core;
  config.max_threads = most;
  config.keep_alive_ns = keep_alive;
  config.core_threads_time_out = keep_alive != FILCH_FOREVER;
  return new_executor(config);
}

static void await_and_end(filch_executor *executor) {
  await_cue(&is_done);
  end_executor(executor);
  EXPECT(parcel.deliveries == 1);
}

static void do_nothing(void *unused) { (void)unused; }

// The maker may see neither a sleeper nor room for another thread.
static void a_piece_meets_a_retiring_worker(void) {
  model_blind_stall_watch();
  filch_executor *executor = executor_of(2, 2, 1);
  EXPECT(filch_execute(executor, do_nothing, NULL) == FILCH_OK);
  EXPECT(filch_execute(executor, make_piece, NULL) == FILCH_OK);
  await_and_end(executor);
}
MODEL_TEST(supply, a_piece_meets_a_retiring_worker, RANDOM(5000))

// Two workers keep the CPU busy, so a third starts only once both have said that they block.
static void a_piece_meets_a_blocking_worker(void) {
  model_blind_stall_watch();
  model_set_cpus(1);
  declares = true;
  filch_executor *executor = executor_of(2, 3, FILCH_FOREVER);
  EXPECT(filch_execute(executor, block, NULL) == FILCH_OK);
  EXPECT(filch_execute(executor, make_piece, NULL) == FILCH_OK);
  await_and_end(executor);
}
MODEL_TEST(supply, a_piece_meets_a_blocking_worker, RANDOM(2000))

static void the_stall_watch_finds_a_piece(void) {
  model_set_cpus(1);
  filch_executor *executor = executor_of(1, 2, FILCH_FOREVER);
  EXPECT(filch_execute(executor, make_piece, NULL) == FILCH_OK);
  await_and_end(executor);
}
MODEL_TEST(supply, the_stall_watch_finds_a_piece, RANDOM(1500))

// A shutdown sends the idle worker away, if there is one.
static void a_piece_meets_a_shutdown(void) {
  model_blind_stall_watch();
  filch_executor *executor = executor_of(2, 2, FILCH_FOREVER);
  filch_executor_prestart(executor, model_choose(3));
  EXPECT(filch_execute(executor, make_piece, NULL) == FILCH_OK);
  EXPECT(filch_executor_shutdown(executor) == FILCH_OK);
  await_and_end(executor);
}
MODEL_TEST(supply, a_piece_meets_a_shutdown, RANDOM(4000))

static filch_pool *pool;
static cue worker_is_held, may_join;

static void join_group(void *group) {
  give_cue(&worker_is_held);
  await_cue(&may_join);
  EXPECT(filch_group_wait(group, NULL) == FILCH_OK);
  give_cue(&is_done);
}

// It goes on just as the joiner's patience ends.
static int make_piece_for_a_spare(void *unused) {
  (void)unused;
  give_cue(&may_join);
  if (model_choose(4)) filch_sleep(model_choose(2) ? MILLISECONDS : 2 * MILLISECONDS);
  make_piece_in(pool);
  return 0;
}

// The only worker joins a group whose task an external thread is running, and that task needs a
// worker.
static void a_sleeping_joiner_gets_a_spare(void) {
  model_set_cpus(1);
  kind = model_choose(KINDS);
  pool = resting_pool(1);
  filch_group *group = new_group(pool);
  EXPECT(filch_spawn(pool, join_group, group) == FILCH_OK);
  await_cue(&worker_is_held);
  EXPECT(filch_group_spawn(group, make_piece_for_a_spare, NULL) == FILCH_OK);
  EXPECT(filch_group_wait(group, NULL) == FILCH_OK);
  await_cue(&is_done);
  destroy_pool(pool);
  EXPECT(filch_group_destroy(group) == FILCH_OK);
}
MODEL_TEST(supply, a_sleeping_joiner_gets_a_spare, RANDOM(3000))
