// The host's own threads: coming and going, being cancelled, and keeping their errno.
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/support/heap.h"
#include "tests/support/pools.h"

enum { CROWD = 200 };

// Not NULL in a thread that has registered with liburcu.
extern _Thread_local void *urcu_bp_reader;

static filch_pool *pool;
static filch_executor *executor;
static atomic_long tasks_run;

static int count_run(void *unused, void **result) {
  *result = unused;
  tasks_run++;
  return 0;
}

static int count_in_group(void *unused) { return count_run(unused, &unused); }

// Each takes a lane, reads under a grace period and keeps freed futures.
static void use_everything(void) {
  CHECK(FILCH_RUN(pool, fib, 8) == 21);
  filch_group *group = NULL;
  CHECK_OK(filch_group_create(pool, NULL, &group));
  CHECK_OK(filch_group_spawn(group, count_in_group, NULL));
  CHECK_OK(filch_group_destroy(group));
  filch_future *future = NULL;
  CHECK_OK(filch_submit(executor, count_run, NULL, &future));
  filch_future_cancel(future, false, NULL);
  filch_future_release(future);
}

FILCH_TASK(void, stay_until_all_are_in, (struct latch *, crowd)) {
  FILCH_FORK(small, fib, 3);
  latch_meet(crowd);
  CHECK(FILCH_JOIN(small) == 2);
}

static void *visit(void *crowd) {
  if (crowd) FILCH_RUN(pool, stay_until_all_are_in, crowd);
  use_everything();
  CHECK(urcu_bp_reader == NULL);
  return NULL;
}

static void let_a_crowd_visit(bool all_at_once) {
  struct latch crowd = {CROWD};
  pthread_t threads[CROWD];
  pthread_attr_t small;
  CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, (size_t)128 << 10));
  for (int i = 0; i < CROWD; i++) {
    CHECK(pthread_create(&threads[i], &small, visit, all_at_once ? &crowd : NULL) == 0);
  }
  for (int i = 0; i < CROWD; i++) pthread_join(threads[i], NULL);
  pthread_attr_destroy(&small);
}

// The first crowd takes all the lanes that are ever needed.
SCENARIO(threads_come_and_go_by_the_hundred) {
  pool = pool_of(2);
  CHECK_OK(filch_executor_create(NULL, &executor));
  let_a_crowd_visit(true);
  long after_first = heap_in_use();
  unsigned crowds = rounds(20);
  for (unsigned crowd = 0; crowd < crowds; crowd++) let_a_crowd_visit(crowd % 4 == 0);
  AWAIT(heap_in_use() < after_first + MIB);
  CHECK(tasks_run > (long)crowds * CROWD);
  CHECK_OK(filch_executor_destroy(executor));
  CHECK_OK(filch_pool_destroy(pool));
}

static void poll_a_completion_queue(void) {
  filch_completion_queue *queue = NULL;
  filch_promise *promise = NULL;
  filch_future *future = NULL, *taken = NULL;
  int descriptor = -1;
  CHECK_OK(filch_completion_queue_create(&queue));
  CHECK_OK(filch_completion_queue_descriptor(queue, &descriptor));
  CHECK_OK(filch_promise_create(NULL, &promise, &future));
  CHECK_OK(filch_completion_queue_add(queue, future));
  CHECK(filch_completion_queue_take(queue, MILLISECOND, &taken) == FILCH_TIMED_OUT);
  CHECK_OK(filch_future_timeout(future, HANG_TIME));
  CHECK_OK(filch_promise_complete(promise, NULL));
  CHECK(filch_completion_queue_take(queue, 0, &taken) == FILCH_OK && taken == future);
  filch_future_release(taken);
  filch_future_release(future);
  filch_promise_release(promise);
  filch_completion_queue_destroy(queue);
}

static void linger(void *unused) {
  (void)unused;
  sleep_for(MILLISECOND);
}

// Keeps a leaving thread alive for long enough that joining it has to wait.
static void linger_in_destructor(void *key) { pthread_setspecific(*(pthread_key_t *)key, key); }

static void call_all_that_enters_the_kernel(void) {
  static pthread_key_t key;
  CHECK(pthread_key_create(&key, linger) == 0);
  filch_executor_hooks hooks = {
      .size = sizeof hooks, .user = &key, .thread_exit = linger_in_destructor};
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.hooks = &hooks;
  pool = pool_of(2);
  CHECK_OK(filch_executor_create(&config, &executor));
  use_everything();
  CHECK(FILCH_RUN(NULL, deep_sum, 1000) == 500L * 1001);
  CHECK_OK(filch_sleep(MILLISECOND));
  CHECK_OK(filch_executor_apply_settings(executor, "keep-alive=2s"));
  poll_a_completion_queue();
  char *text = NULL;
  CHECK_OK(filch_metrics_prometheus(&text));
  free(text);
  CHECK_OK(filch_executor_destroy(executor));
  CHECK_OK(filch_pool_destroy(pool));
  CHECK_OK(filch_finalise());
}

static void *call_while_cancelled(void *got_through) {
  pthread_cancel(pthread_self());
  call_all_that_enters_the_kernel();
  *(bool *)got_through = true;
  pthread_testcancel();
  return NULL;
}

SCENARIO(no_call_is_a_cancellation_point) {
  pthread_t thread;
  bool got_through = false;
  void *outcome = NULL;
  CHECK(pthread_create(&thread, NULL, call_while_cancelled, &got_through) == 0);
  CHECK(pthread_join(thread, &outcome) == 0 && outcome == PTHREAD_CANCELED && got_through);
}

SCENARIO(calls_that_succeed_leave_errno_alone) {
  errno = EDOM;
  call_all_that_enters_the_kernel();
  CHECK(errno == EDOM);
}
