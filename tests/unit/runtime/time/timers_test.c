// The clock thread, in real time.
#include <criterion/criterion.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/faults.h"
#include "tests/support/futures.h"
#include "tests/support/threads.h"

#define CLOCK_THREAD "filch-clock"

static atomic_long wall_shift_s, wall_readings;

// Stands in for libc's, so that the wall clock can jump.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = (int)syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_REALTIME && wall_shift_s != 0) {
    time->tv_sec += wall_shift_s;
    wall_readings++;
  }
  return result;
}

static void schedule_probe(filch_executor *executor, int id, int64_t delay) {
  filch_callable callable = probe_callable(id);
  CHECK_OK(filch_schedule(executor, &callable, delay, &probes[id].future));
}

Test(clock, one_thread_starts_on_first_use_and_sleeps_until_the_earliest_deadline) {
  filch_executor *executor = executor_sized(1, 1, 1);
  complete_probe(executor, 'A');
  cr_assert_eq(thread_count(CLOCK_THREAD), 0);
  schedule_probe(executor, 'B', HOUR);
  AWAIT(thread_count(CLOCK_THREAD) == 1);
  await_asleep(CLOCK_THREAD);
  unsigned long switches = context_switches(CLOCK_THREAD);
  schedule_probe(executor, 'C', 2 * HOUR);
  sleep_for(100 * MILLISECOND);
  cr_assert_eq(context_switches(CLOCK_THREAD), switches);

  int64_t began = now_ns();
  schedule_probe(executor, 'D', 10 * MILLISECOND);
  CHECK_OK(status_of(probes['D'].future));
  cr_assert_geq(now_ns() - began, 10 * MILLISECOND);
  cr_assert_eq(thread_count(CLOCK_THREAD), 1);
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  finish_probes(executor);
}

Test(clock, a_clock_thread_that_cannot_start_refuses_the_call_and_starts_later) {
  struct pending pending = pending_create();
  filch_callable callable = probe_callable('A');
  filch_future *untouched = NULL;
  fault_after(THREADS, 0);
  cr_assert_eq(filch_future_timeout(pending.future, 0), FILCH_NO_THREAD);
  cr_assert_eq(filch_schedule(NULL, &callable, 1, &untouched), FILCH_NO_THREAD);
  fault_clear(THREADS);
  cr_assert(is_pending(pending.future) && untouched == NULL && probes['A'].cleanups == 0);
  CHECK_OK(filch_future_timeout(pending.future, 0));
  cr_assert_eq(status_of(pending.future), FILCH_EXPIRED);
  pending_release(pending);
}

static void wait_without_limit(void *future, unsigned index) {
  (void)index;
  CHECK(filch_future_get(future, FILCH_FOREVER, NULL) == FILCH_EXPIRED);
}

Test(clock, timeouts_and_timed_gets_need_no_free_worker) {
  filch_executor *executor = executor_sized(1, 1, 1);
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  struct team *waiter = team_start(1, wait_without_limit, probes['B'].future);
  int64_t began = now_ns();
  cr_assert_eq(filch_future_get(probes['B'].future, 20 * MILLISECOND, NULL), FILCH_TIMED_OUT);
  CHECK_OK(filch_future_timeout(probes['B'].future, 20 * MILLISECOND));
  team_join(waiter);
  cr_assert_geq(now_ns() - began, 40 * MILLISECOND);
  CHECK_OK(filch_future_await_stop(probes['B'].future, HANG_TIME));
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "A");
}

static struct latch user_calls = {5};

static void check_thread(void *unused) {
  (void)unused;
  CHECK(strcmp(own_thread_name(), CLOCK_THREAD) != 0);
  latch_arrive(&user_calls);
}

static int check_thread_in_task(void *unused, void **result) {
  (void)result;
  check_thread(unused);
  return 0;
}

static int check_thread_in_stage(void *unused, filch_outcome outcome) {
  (void)outcome;
  check_thread(unused);
  return 0;
}

Test(clock, it_runs_no_task_stage_cleanup_or_destructor_even_under_caller_runs) {
  filch_executor_config config = config_sized(1, 1, 0);
  config.policy = FILCH_POLICY_CALLER_RUNS;
  filch_executor *executor = executor_from(config);
  occupy_worker(executor, 'A');
  filch_callable callable = {.fn = check_thread_in_task, .cleanup = check_thread};
  CHECK_OK(filch_schedule(executor, &callable, MILLISECOND, NULL));
  filch_future *future = NULL;
  CHECK_OK(filch_schedule(executor, &callable, HOUR, &future));
  CHECK_OK(filch_future_timeout_or(future, 20 * MILLISECOND, &config, check_thread));
  CHECK_OK(filch_future_observe(&future, check_thread_in_stage, NULL, &run_inline));
  filch_future_release(future);
  AWAIT(counters_of(executor).queued == 1);
  finish_probes(executor);
  latch_wait(&user_calls);
}

Test(clock, the_wall_clock_plays_no_part) {
  filch_executor_config config = filch_preset_scheduled(0);
  filch_executor *executor = executor_from(config);
  schedule_probe(executor, 'Z', INT64_MAX);
  for (int id = 1; id <= 2; id++) {
    int64_t began = now_ns();
    wall_shift_s = id == 1 ? 3600 : -3600;
    schedule_probe(executor, id, 10 * MILLISECOND);
    schedule_probe(executor, id + 2, 1 - id);
    CHECK_OK(status_of(probes[id].future));
    CHECK(filch_future_get(probes['Z'].future, 10 * MILLISECOND, NULL) == FILCH_TIMED_OUT);
    CHECK(now_ns() - began >= 20 * MILLISECOND && probes[id + 2].runs == 1);
    AWAIT(counters_of(executor).threads == 0);
  }
  wall_shift_s = 0;
  // Without reading the wall clock, it cannot have given the kernel a deadline on it.
  cr_assert_eq(wall_readings, 0);
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  finish_probes(executor);
}

enum { CROWD = 1000 };
static int64_t crowd_deadlines[CROWD];
static atomic_int crowd_runs;

static int check_turn(void *deadline, void **result) {
  (void)result;
  CHECK(now_ns() >= *(int64_t *)deadline);
  CHECK(deadline == &crowd_deadlines[crowd_runs++]);
  return 0;
}

Test(clock, distant_timers_that_share_wake_ups_all_come_in_order_and_none_early) {
  filch_executor *executor = executor_sized(1, 1, CROWD);
  for (int i = 0; i < CROWD; i++) {
    int64_t delay = 50 * MILLISECOND + i * (MILLISECOND / 10);
    crowd_deadlines[i] = now_ns() + delay;
    filch_callable callable = {.fn = check_turn, .arg = &crowd_deadlines[i]};
    CHECK_OK(filch_schedule(executor, &callable, delay, NULL));
  }
  AWAIT(crowd_runs == CROWD);
  finish_probes(executor);
}
