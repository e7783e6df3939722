// What filch_finalise waits for, what it cancels, and when it refuses.
#include <pthread.h>
#include <string.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

static void finalise(void) {
  CHECK(filch_finalise() == FILCH_OK);
  AWAIT(thread_count("filch") == 0);  // /proc lists a thread for a moment after it has been joined
}

SCENARIO(it_can_be_repeated_and_the_library_starts_again) {
  finalise();
  filch_pool *kept = filch_common_pool();
  for (unsigned i = rounds(20); i > 0; i--) {
    finalise();
    share_a_fork(kept);
    use_everything();
    free_a_burst_of_futures();
  }
  finalise();
}

static atomic_int runs, cleanups;

static void run_and_spawn(void *unused) {
  share_a_fork(NULL);
  if (++runs < 100) CHECK(filch_spawn(NULL, run_and_spawn, unused) == FILCH_OK);
}

SCENARIO(it_finishes_accepted_work) {
  CHECK(filch_spawn(NULL, run_and_spawn, NULL) == FILCH_OK);
  finalise();
  CHECK(runs == 100);
}

static void count_cleanup(void *unused) {
  (void)unused;
  CHECK(filch_finalise() == FILCH_WOULD_DEADLOCK);
  cleanups++;
}

static int tick(void *unused, uint64_t missed) {
  (void)unused, (void)missed;
  return 0;
}

static void ignore_alarm(void *user, const filch_alarm *alarm) { (void)user, (void)alarm; }

SCENARIO(it_cancels_what_waits_for_the_clock) {
  filch_future *delayed = NULL, *timed = NULL;
  filch_callable task = {.fn = echo, .cleanup = count_cleanup};
  CHECK(filch_schedule(NULL, &task, 3600 * SECOND, &delayed) == FILCH_OK);
  filch_periodic periodic = FILCH_PERIODIC_INIT;
  periodic.fn = tick;
  periodic.cleanup = count_cleanup;
  periodic.period_ns = 1;
  CHECK(filch_schedule_periodic(NULL, &periodic, NULL) == FILCH_OK);
  filch_promise *promise = NULL;
  CHECK(filch_promise_create(NULL, &promise, &timed) == FILCH_OK);
  CHECK(filch_future_timeout(timed, 3600 * SECOND) == FILCH_OK);
  filch_alarm_config alarms = FILCH_ALARM_CONFIG_INIT;
  alarms.notify = ignore_alarm;
  alarms.queue_depth = 1;
  CHECK(filch_executor_set_alarms(NULL, &alarms) == FILCH_OK);

  finalise();
  CHECK(cleanups == 2);
  CHECK(filch_future_get(delayed, 0, NULL) == FILCH_CANCELLED);
  CHECK(filch_future_get(timed, 0, NULL) == FILCH_SHUT_DOWN);
  filch_promise_release(promise);
  filch_future_release(timed);
  filch_future_release(delayed);
  use_timers();
}

static void expect_refusal(void *unused) {
  (void)unused;
  CHECK(filch_finalise() == FILCH_WOULD_DEADLOCK);
}

SCENARIO(it_refuses_while_the_library_is_in_use) {
  run_on(NULL, expect_refusal, NULL);
  filch_join(NULL, expect_refusal, NULL, expect_refusal, NULL);
  filch_executor *executor = executor_of(1);
  CHECK(filch_finalise() == FILCH_INVALID);
  CHECK(strcmp(filch_last_error(), "the executor \"filch-exec\" has not been destroyed") == 0);
  use_everything();
  CHECK(filch_executor_destroy(executor) == FILCH_OK);
  finalise();
}

static pthread_key_t key;
static struct latch leaving = {1}, gone = {1};

static void leave_slowly(void *unused) {
  (void)unused;
  latch_arrive(&leaving);
  sleep_for(50 * MILLISECOND);
  latch_arrive(&gone);
}

static void set_key(void *unused) {
  (void)unused;
  CHECK(pthread_key_create(&key, leave_slowly) == 0 && pthread_setspecific(key, &key) == 0);
}

SCENARIO(it_waits_until_each_thread_is_gone) {
  run_on(NULL, set_key, NULL);
  CHECK(filch_finalise() == FILCH_OK);
  CHECK(latch_is_open(&gone));
}

static int set_key_in_stage(void *has_run, filch_outcome outcome) {
  (void)outcome;
  set_key(NULL);
  latch_arrive(has_run);
  return 0;
}

SCENARIO(it_waits_for_a_thread_that_retired_earlier) {
  filch_promise *promise = NULL;
  filch_future *future = NULL;
  CHECK(filch_promise_create(NULL, &promise, &future) == FILCH_OK);
  filch_future *stage = filch_future_retain(future);
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = true;
  struct latch has_run = {1};
  CHECK(filch_future_observe(&stage, set_key_in_stage, &has_run, &options) == FILCH_OK);
  CHECK(filch_future_timeout(future, MILLISECOND) == FILCH_OK);
  latch_wait(&has_run);
  filch_promise_release(promise);
  filch_future_release(future);
  filch_future_release(stage);
  latch_wait(&leaving);
  CHECK(filch_finalise() == FILCH_OK);
  CHECK(latch_is_open(&gone));
}
