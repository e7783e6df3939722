#include "tests/model/scenario.h"

#include "runtime/os/clock.h"
#include "runtime/os/futex.h"

pthread_t start(void *(*main)(void *), void *arg) {
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, main, arg) == 0);
  return thread;
}

void finish(pthread_t thread) { EXPECT(pthread_join(thread, NULL) == 0); }

struct filch_job pack(struct parcel *parcel) {
  parcel->is_packed = true;
  return (struct filch_job){deliver, parcel};
}

void deliver(void *arg) {
  struct parcel *parcel = arg;
  EXPECT(parcel->is_packed);
  EXPECT(++parcel->deliveries == 1);
}

void give_cue(cue *flag) {
  STORE(flag, 1, RELAXED);
  filch_futex_wake(flag);
}

void await_cue(cue *flag) {
  while (!LOAD(flag, RELAXED)) filch_futex_wait(flag, 0, FILCH_FOREVER);
}

void wait_for_cue(void *flag) { await_cue(flag); }

static cue has_stalled, may_resume;

static void stall(void) {
  give_cue(&has_stalled);
  await_cue(&may_resume);
}

pthread_t start_stalled(void *(*main)(void *), void *arg) {
  model_at_race_point("queue fill", stall);
  pthread_t stalled = start(main, arg);
  await_cue(&has_stalled);
  return stalled;
}

void end_stall(void) { give_cue(&may_resume); }

void let_time_pass(void) {
  cue never = 0;
  // An early timeout jumps the clock, and alarms may be set after that.
  for (int i = 0; i < 3; i++) {
    model_await_rest();
    int64_t end = filch_clock_now() + 60 * SECONDS;
    while (filch_futex_wait(&never, 0, end)) {
    }
  }
  model_await_rest();
}

filch_pool *resting_pool(unsigned workers) {
  model_explore(false);
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = workers;
  filch_pool *pool = NULL;
  EXPECT(filch_pool_create(&config, &pool) == FILCH_OK);
  model_await_rest();
  model_explore(true);
  return pool;
}

static cue worker_is_held, worker_may_go;

static void hold_worker(void *unused) {
  (void)unused;
  give_cue(&worker_is_held);
  await_cue(&worker_may_go);
}

filch_pool *held_pool(void) {
  filch_pool *pool = resting_pool(1);
  model_explore(false);
  EXPECT(filch_spawn(pool, hold_worker, NULL) == FILCH_OK);
  await_cue(&worker_is_held);
  return pool;
}

void destroy_pool(filch_pool *pool) {
  model_explore(false);
  give_cue(&worker_may_go);
  EXPECT(filch_pool_destroy(pool) == FILCH_OK);
}

filch_executor *new_executor(filch_executor_config config) {
  model_explore(false);
  filch_executor *executor = NULL;
  EXPECT(filch_executor_create(&config, &executor) == FILCH_OK);
  model_explore(true);
  return executor;
}

void end_executor(filch_executor *executor) {
  model_explore(false);
  EXPECT(filch_executor_destroy(executor) == FILCH_OK);
}

filch_group *new_group(filch_pool *pool) {
  filch_group *group = NULL;
  EXPECT(filch_group_create(pool, NULL, &group) == FILCH_OK);
  return group;
}
