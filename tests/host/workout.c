#include "tests/host/workout.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/check.h"
#include "tests/support/latch.h"

void do_nothing(void *unused) { (void)unused; }

int echo(void *arg, void **result) {
  *result = arg;
  return 0;
}

filch_pool *pool_of(unsigned workers) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = workers;
  filch_pool *pool = NULL;
  CHECK(filch_pool_create(&config, &pool) == FILCH_OK);
  return pool;
}

filch_executor *executor_of(unsigned threads) {
  filch_executor_config config = filch_preset_fixed(threads);
  filch_executor *executor = NULL;
  CHECK(filch_executor_create(&config, &executor) == FILCH_OK);
  return executor;
}

struct call {
  void (*fn)(void *);
  void *arg;
  struct latch done;
};

static void call_and_arrive(void *context) {
  struct call *call = context;
  call->fn(call->arg);
  latch_arrive(&call->done);
}

void run_on(filch_executor *executor, void (*fn)(void *), void *arg) {
  struct call call = {fn, arg, {1}};
  CHECK(filch_execute(executor, call_and_arrive, &call) == FILCH_OK);
  latch_wait(&call.done);
}

FILCH_TASK(long, fib, (int, n)) {
  if (n < 2) return n;
  FILCH_FORK(left, fib, n - 1);
  long right = FILCH_CALL(fib, n - 2);
  return FILCH_JOIN(left) + right;
}

static void add_length(size_t begin, size_t end, void *total) {
  atomic_fetch_add((atomic_size_t *)total, end - begin);
}

static int add_one(void *total) {
  add_length(0, 1, total);
  return 0;
}

void compute_in(filch_pool *pool) {
  CHECK(FILCH_RUN(pool, fib, 15) == 610);
  atomic_size_t total = 0;
  filch_for(pool, 0, 1000, add_length, &total);
  CHECK(total == 1000);
  filch_group *group = NULL;
  filch_status status = filch_group_create(pool, NULL, &group);
  if (status == FILCH_INHERITED) return;
  CHECK(status == FILCH_OK);
  for (int i = 0; i < 10; i++) CHECK(filch_group_spawn(group, add_one, &total) == FILCH_OK);
  CHECK(filch_group_destroy(group) == FILCH_OK && total == 1010);
}

void share_a_fork(filch_pool *pool) {
  struct latch both = {2};
  filch_join(pool, latch_meet, &both, latch_meet, &both);
}

#define BURST 1000

static void spawn_a_burst(void *done) {
  for (int i = 0; i < BURST; i++) CHECK(filch_spawn(NULL, latch_arrive, done) == FILCH_OK);
}

void grow_a_deque(filch_pool *pool) {
  struct latch done = {BURST};
  CHECK(filch_spawn(pool, spawn_a_burst, &done) == FILCH_OK);
  latch_wait(&done);
}

static void expect_and_release(filch_future *future, filch_status status) {
  CHECK(filch_future_get(future, HANG_TIME, NULL) == status);
  filch_future_release(future);
}

void use_timers(void) {
  filch_future *future = NULL;
  CHECK(filch_schedule(NULL, &(filch_callable){.fn = echo}, 50 * MICROSECOND, &future) == FILCH_OK);
  expect_and_release(future, FILCH_OK);
  filch_promise *promise = NULL;
  CHECK(filch_promise_create(NULL, &promise, &future) == FILCH_OK);
  CHECK(filch_future_timeout(future, 50 * MICROSECOND) == FILCH_OK);
  expect_and_release(future, FILCH_EXPIRED);
  filch_promise_release(promise);
}

static void use_pool(filch_pool *pool) {
  compute_in(pool);
  share_a_fork(pool);
  grow_a_deque(pool);
}

static void use_executor(filch_executor *executor) {
  filch_future *future = NULL;
  CHECK(filch_submit(executor, echo, NULL, &future) == FILCH_OK);
  expect_and_release(future, FILCH_OK);
}

void use_everything(void) {
  use_pool(NULL);
  use_executor(NULL);
  use_timers();
  filch_pool *pool = pool_of(1);
  use_pool(pool);
  CHECK(filch_pool_destroy(pool) == FILCH_OK);
  filch_executor *executor = executor_of(1);
  use_executor(executor);
  CHECK(filch_executor_destroy(executor) == FILCH_OK);
}

void free_a_burst_of_futures(void) {
  filch_promise *promises[4 * BURST];
  for (size_t i = 0; i < LENGTH(promises); i++) {
    filch_future *future = NULL;
    CHECK(filch_promise_create(NULL, &promises[i], &future) == FILCH_OK);
    filch_future_release(future);
  }
  for (size_t i = 0; i < LENGTH(promises); i++) filch_promise_release(promises[i]);
}

static void ignore_metrics(void *unused, const filch_metrics *metrics) {
  (void)unused, (void)metrics;
}

static void *work_for_ever(void *unused) {
  for (;;) {
    use_everything();
    free_a_burst_of_futures();
    CHECK(filch_metrics_each(ignore_metrics, NULL) == FILCH_OK);
  }
  return unused;
}

void start_endless_load(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, work_for_ever, NULL) == 0);
  pthread_detach(thread);
}

static void hold_worker(void *started) {
  latch_arrive(started);
  for (;;) pause();
}

void hold_the_common_pool(void) {
  CHECK(setenv("FILCH_PARALLELISM", "1", 1) == 0);
  CHECK(filch_pool_set_spares(NULL, 0, false) == FILCH_OK);
  struct latch started = {1};
  CHECK(filch_spawn(NULL, hold_worker, &started) == FILCH_OK);
  latch_wait(&started);
}
