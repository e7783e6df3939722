// One limit of an executor changes just as a worker or a submitter goes to sleep on the old one.
#include "tests/model/scenario.h"

static filch_executor *executor;
static filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
static struct parcel parcels[2];
static cue has_begun, may_end, has_left;

static void note_exit(void *unused) {
  (void)unused;
  give_cue(&has_left);
}

static void create(void) {
  model_explore(false);
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.thread_exit = note_exit;
  config.hooks = &hooks;
  config.stall_watch = false;
  config.max_spares = 0;
  EXPECT(filch_executor_create(&config, &executor) == FILCH_OK);
  config.hooks = NULL;
}

static void hold(void *unused) {
  (void)unused;
  give_cue(&has_begun);
  await_cue(&may_end);
}

static void hold_a_worker(void) {
  EXPECT(filch_execute(executor, hold, NULL) == FILCH_OK);
  await_cue(&has_begun);
}

static void reconfigure(void) { EXPECT(filch_executor_reconfigure(executor, &config) == FILCH_OK); }

static void destroy(void) {
  model_explore(false);
  give_cue(&may_end);
  EXPECT(filch_executor_destroy(executor) == FILCH_OK);
}

static void *execute(void *parcel) {
  EXPECT(filch_execute(executor, deliver, pack(parcel).arg) == FILCH_OK);
  return NULL;
}

// The worker stays busy, so nothing but the change can let the submitter in.
static void a_raised_limit_admits_a_waiting_submitter(void) {
  model_set_cpus(1);
  config.core_threads = config.max_threads = 1;
  config.queue_capacity = 0;
  config.keep_alive_ns = FILCH_FOREVER;
  config.policy = FILCH_POLICY_WAIT;
  create();
  hold_a_worker();
  pthread_t submitter = start(execute, &parcels[0]);
  model_explore(true);
  config.queue_capacity = model_choose(2);
  if (config.queue_capacity == 0) config.max_threads++;
  reconfigure();
  finish(submitter);
  destroy();
  EXPECT(parcels[0].deliveries == 1);
}
MODEL_TESTS(resize, a_raised_limit_admits_a_waiting_submitter, BOUNDED(1, 2), RANDOM(3000))

// The second worker can be handed nothing once it is about to retire, and still takes up its place.
static void a_retirement_admits_a_waiting_submitter(void) {
  model_set_cpus(1);
  config.core_threads = 0;
  config.max_threads = 2;
  config.queue_capacity = 0;
  config.keep_alive_ns = 1;
  config.policy = FILCH_POLICY_WAIT;
  create();
  hold_a_worker();
  model_explore(true);
  execute(&parcels[0]);
  execute(&parcels[1]);
  destroy();
  EXPECT(parcels[0].deliveries == 1 && parcels[1].deliveries == 1);
}
MODEL_TESTS(resize, a_retirement_admits_a_waiting_submitter, BOUNDED(1, 1), RANDOM(3000))

static void a_lowered_limit_retires_a_worker(void) {
  model_set_cpus(1);
  enum { MOST, CORE, KEEP_ALIVE } limit = model_choose(3);
  config.core_threads = config.max_threads = limit == MOST ? 2 : 1;
  config.core_threads_time_out = limit == KEEP_ALIVE;
  config.keep_alive_ns = limit == CORE ? 1 : FILCH_FOREVER;
  create();
  hold_a_worker();
  if (limit == MOST) EXPECT(filch_execute(executor, hold, NULL) == FILCH_OK);
  model_await_rest();
  model_explore(true);
  give_cue(&may_end);
  if (limit == MOST) config.core_threads = config.max_threads = 1;
  if (limit == CORE) config.core_threads = 0;
  if (limit == KEEP_ALIVE) config.keep_alive_ns = 1;
  reconfigure();
  await_cue(&has_left);
  destroy();
}
MODEL_TESTS(resize, a_lowered_limit_retires_a_worker, BOUNDED(1, 1), RANDOM(3000))
