// Delayed and periodic tasks, on the virtual clock.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/faults.h"
#include "tests/support/futures.h"
#include "tests/support/race.h"
#include "tests/support/virtual_clock.h"

static filch_executor *executor;
static int64_t origin;
static atomic_int reported_errors;

static struct series {
  filch_future *future;
  struct latch hold;  // the first run waits for it
  unsigned special_run;
  int special_return;
  struct {
    int64_t at_ms;
    uint64_t missed;
  } log[16];
  atomic_uint runs, cleanups;
  atomic_bool is_running, saw_flag;
} series;

static void count_error(void *user, const filch_task_view *task, int error) {
  (void)user, (void)task;
  reported_errors += error;
}

static void use_executor(filch_executor_config config) {
  if (executor) CHECK_OK(filch_executor_destroy(executor));
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.error = count_error;
  config.hooks = &hooks;
  executor = executor_from(config);
}

static void set_up(void) {
  stop_clock();
  origin = filch_now();
  use_executor(filch_preset_scheduled(1));
}

static void tear_down(void) {
  finish_probes(executor);
  CHECK(series.cleanups == (series.future != NULL) && !is_pending(series.future));
  filch_future_release(series.future);
  CHECK(armed_timers() == 0);
}

TestSuite(schedule, .init = set_up, .fini = tear_down);

static filch_status schedule_probe(int id, int64_t delay) {
  filch_callable callable = probe_callable(id);
  return filch_schedule(executor, &callable, delay, &probes[id].future);
}

static int tick(void *unused, uint64_t missed) {
  (void)unused;
  unsigned run = series.runs;
  CHECK(!atomic_exchange(&series.is_running, true) && run < LENGTH(series.log));
  series.log[run].at_ms = (filch_now() - origin) / MILLISECOND;
  series.log[run].missed = missed;
  series.runs++;
  latch_wait(&series.hold);
  series.saw_flag = filch_is_interrupted();
  series.is_running = false;
  return run + 1 == series.special_run ? series.special_return : 0;
}

static void end_series(void *unused) {
  (void)unused;
  CHECK(!series.is_running);
  series.cleanups++;
}

static void start_series(filch_cadence cadence, int64_t initial_delay, int64_t period) {
  filch_periodic periodic = {sizeof periodic, tick,   NULL,   end_series,
                             initial_delay,   period, cadence};
  CHECK_OK(filch_schedule_periodic(executor, &periodic, &series.future));
}

static void every_100_ms(filch_cadence cadence) { start_series(cadence, 0, 100 * MILLISECOND); }

// Returns once the series has made that many runs and waits for its next.
static void await_runs(unsigned runs) {
  AWAIT(series.runs >= runs && armed_timers() == 1);
  CHECK(series.runs == runs);
}

static void check_next_run_after(int64_t milliseconds, uint64_t missed) {
  unsigned runs = series.runs;
  if (milliseconds > 0) {
    filch_timers_advance(milliseconds * MILLISECOND - 1);
    await_runs(runs);
  }
  filch_timers_advance(milliseconds > 0);
  await_runs(runs + 1);
  cr_assert_eq(series.log[runs].missed, missed);
}

static void begin_slow_first_run(filch_cadence cadence) {
  series.hold.count = 1;
  every_100_ms(cadence);
  AWAIT(series.runs == 1);
}

static void take_350_ms_for_the_first_run(filch_cadence cadence) {
  use_executor(filch_preset_scheduled(4));
  begin_slow_first_run(cadence);
  advance_ms(350);
  latch_arrive(&series.hold);
  await_runs(1);
}

Test(schedule, a_task_runs_at_its_deadline_and_not_before) {
  CHECK_OK(schedule_probe('A', 20 * MILLISECOND));
  filch_callable callable = probe_callable('B');
  CHECK_OK(filch_schedule_at(executor, &callable, origin + 10 * MILLISECOND, &probes['B'].future));
  filch_timers_advance(10 * MILLISECOND - 1);
  cr_assert_eq(counters_of(executor).scheduled, 2);
  cr_assert_eq(counters_of(executor).submitted, 0);
  filch_timers_advance(1);
  CHECK_OK(status_of(probes['B'].future));
  cr_assert_eq(counters_of(executor).submitted, 1);
  advance_ms(10);
  CHECK_OK(status_of(probes['A'].future));
}

Test(schedule, equal_deadlines_keep_their_order) {
  for (int id = 1; id <= 120; id++) CHECK_OK(schedule_probe(id, SECOND));
  advance_ms(1000);
  CHECK_OK(status_of(probes[120].future));
  for (int id = 1; id <= 120; id++) cr_assert_eq(probe_start_order()[id - 1], id);
}

Test(schedule, negative_delays_count_as_none_and_a_huge_one_blocks_nothing) {
  occupy_worker(executor, 'A');
  CHECK_OK(schedule_probe('B', 0));
  CHECK_OK(schedule_probe('C', -SECOND));
  CHECK_OK(schedule_probe('D', INT64_MIN));
  CHECK_OK(schedule_probe('Z', INT64_MAX));
  submit_probes(executor, "E");
  release_probe('A');
  filch_timers_advance(24 * HOUR * 365 * 100);
  CHECK_OK(filch_executor_shutdown(executor));
  await_all_idle(executor);
  cr_assert_eq(filch_executor_state_of(executor), FILCH_EXECUTOR_SHUTDOWN);
  CHECK_OK(filch_future_cancel(probes['Z'].future, false, NULL));
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  cr_assert_str_eq(probe_start_order(), "ABCDE");
}

Test(schedule, cancelling_frees_the_timer_and_the_argument_at_once) {
  for (int id = 1; id <= 100; id++) CHECK_OK(schedule_probe(id, HOUR));
  cr_assert_eq(armed_timers(), 100);
  for (int id = 1; id <= 100; id++) {
    filch_body_state body = FILCH_BODY_RUNNING;
    CHECK_OK(filch_future_cancel(probes[id].future, false, &body));
    CHECK(body == FILCH_BODY_NEVER_RUNS && probes[id].cleanups == 1);
  }
  cr_assert_eq(armed_timers(), 0);
  cr_assert_eq(counters_of(executor).scheduled, 0);
}

Test(schedule, the_preset_keeps_to_its_core) {
  use_executor(filch_preset_scheduled(2));
  for (int id = 1; id <= 10; id++) {
    hold_probe(id);
    CHECK_OK(schedule_probe(id, MILLISECOND));
  }
  advance_ms(1);
  cr_assert_eq(counters_of(executor).threads, 2);
  cr_assert_eq(counters_of(executor).queued, 8);
}

Test(schedule, a_core_of_zero_runs_the_task_reports_its_error_and_keeps_no_thread) {
  use_executor(filch_preset_scheduled(0));
  probes['A'].error = 7;
  filch_callable callable = probe_callable('A');
  CHECK_OK(filch_schedule(executor, &callable, MILLISECOND, NULL));
  advance_ms(1);
  AWAIT(probes['A'].cleanups == 1 && counters_of(executor).threads == 0);
  cr_assert_eq(reported_errors, 7);
  cr_assert_eq(counters_of(executor).failed, 1);
}

Test(schedule, a_task_that_is_due_when_no_thread_can_start_runs_once_one_can) {
  CHECK_OK(schedule_probe('A', MILLISECOND));
  fault_after(THREADS, 0);
  advance_ms(1);
  cr_assert_gt(fault_clear(THREADS), 0);
  cr_assert(is_pending(probes['A'].future));
  filch_timers_advance(FILCH_TIMER_RETRY);
  CHECK_OK(status_of(probes['A'].future));
}

Test(schedule, a_shortage_of_threads_leaves_a_fixed_rate_on_its_grid) {
  start_series(FILCH_FIXED_RATE, 100 * MILLISECOND, 100 * MILLISECOND);
  fault_after(THREADS, 0);
  advance_ms(330);
  fault_clear(THREADS);
  check_next_run_after(FILCH_TIMER_RETRY / MILLISECOND, 2);
  check_next_run_after(60, 0);
  cr_assert_eq(series.log[1].at_ms, 400);
}

Test(schedule, a_late_run_at_a_fixed_rate_is_told_how_many_it_missed) {
  take_350_ms_for_the_first_run(FILCH_FIXED_RATE);
  check_next_run_after(0, 2);
  check_next_run_after(50, 0);
  check_next_run_after(100, 0);
}

Test(schedule, catching_up_makes_up_the_missed_runs_back_to_back) {
  take_350_ms_for_the_first_run(FILCH_FIXED_RATE_CATCHING_UP);
  for (int i = 0; i < 3; i++) {
    // A single advance may see more than one of them through.
    if (series.runs < 4) advance_ms(0);
    AWAIT(armed_timers() == 1);
  }
  await_runs(4);
  cr_assert_eq(series.log[3].at_ms, 350);
  cr_assert_eq(series.log[1].missed, 0);
  check_next_run_after(50, 0);
}

Test(schedule, a_fixed_delay_counts_from_the_end_of_each_run) {
  take_350_ms_for_the_first_run(FILCH_FIXED_DELAY);
  check_next_run_after(100, 0);
  check_next_run_after(100, 0);
  cr_assert_eq(series.log[2].at_ms, 550);
}

Test(schedule, a_pause_of_the_process_is_followed_by_one_run) {
  start_series(FILCH_FIXED_RATE, 0, 10 * MILLISECOND);
  await_runs(1);
  advance_ms(1000);
  await_runs(2);
  cr_assert_eq(series.log[1].missed, 99);
  check_next_run_after(10, 0);
}

Test(schedule, a_negative_initial_delay_misses_nothing) {
  start_series(FILCH_FIXED_RATE_CATCHING_UP, -10 * SECOND, SECOND);
  await_runs(1);
  check_next_run_after(1000, 0);
}

Test(schedule, a_huge_period_saturates) {
  start_series(FILCH_FIXED_RATE, 0, INT64_MAX);
  await_runs(1);
  filch_timers_advance(24 * HOUR * 365 * 100);
  await_runs(1);
}

Test(schedule, an_error_is_reported_and_the_series_goes_on) {
  series.special_run = 3;
  series.special_return = 5;
  every_100_ms(FILCH_FIXED_RATE);
  await_runs(1);
  for (int i = 0; i < 4; i++) check_next_run_after(100, 0);
  cr_assert_eq(reported_errors, 5);
  cr_assert_eq(counters_of(executor).failed, 1);
  cr_assert_eq(counters_of(executor).completed, 5);
  cr_assert(is_pending(series.future));
}

Test(schedule, a_series_that_ends_itself_succeeds) {
  series.special_run = 2;
  series.special_return = FILCH_END_SERIES;
  every_100_ms(FILCH_FIXED_DELAY);
  await_runs(1);
  advance_ms(100);
  CHECK_OK(filch_future_await_stop(series.future, HANG_TIME));
  cr_assert_eq(status_of(series.future), FILCH_OK);
  cr_assert_eq(counters_of(executor).failed, 0);
  cr_assert_eq(armed_timers(), 0);
}

Test(schedule, a_full_queue_turns_away_no_tick) {
  use_executor(config_sized(1, 1, 1));
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  start_series(FILCH_FIXED_RATE, MILLISECOND, 100 * MILLISECOND);
  advance_ms(1);
  release_probe('A');
  await_runs(1);
  cr_assert_eq(counters_of(executor).rejected, 0);
}

Test(schedule, discarding_a_queued_tick_does_not_end_the_series) {
  filch_executor_config config = config_sized(1, 1, 1);
  config.policy = FILCH_POLICY_DISCARD_OLDEST;
  use_executor(config);
  occupy_worker(executor, 'A');
  every_100_ms(FILCH_FIXED_RATE);
  submit_probes(executor, "B");
  release_probe('A');
  CHECK_OK(status_of(probes['B'].future));
  check_next_run_after(0, 0);
  check_next_run_after(100, 0);
}

Test(schedule, a_cancel_between_a_run_and_the_next_timer_leaves_no_timer) {
  struct race_gate *gate = race_hold("periodic rearm", 1);
  every_100_ms(FILCH_FIXED_RATE);
  race_await_held(gate);
  filch_body_state body = FILCH_BODY_RUNNING;
  CHECK_OK(filch_future_cancel(series.future, true, &body));
  cr_assert_eq(body, FILCH_BODY_NEVER_RUNS);
  race_release(gate);
  AWAIT(counters_of(executor).scheduled == 0);
}

// The time until a task is due.

static int64_t delay_of(filch_future *future) {
  int64_t delay = 0;
  CHECK_OK(filch_future_get_delay(future, &delay));
  return delay;
}

Test(schedule, the_delay_counts_down_past_zero_even_while_no_thread_can_start) {
  CHECK_OK(schedule_probe('A', 30 * MILLISECOND));
  CHECK_OK(schedule_probe('Z', INT64_MAX));
  advance_ms(10);
  cr_assert_eq(delay_of(probes['A'].future), 20 * MILLISECOND);
  cr_assert_eq(delay_of(probes['Z'].future), FILCH_FOREVER);
  fault_after(THREADS, 0);
  advance_ms(25);
  fault_clear(THREADS);
  cr_assert_eq(delay_of(probes['A'].future), -5 * MILLISECOND);
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
}

Test(schedule, the_delay_at_a_fixed_rate_is_until_the_next_point_of_the_grid) {
  begin_slow_first_run(FILCH_FIXED_RATE);
  advance_ms(30);
  cr_assert_eq(delay_of(series.future), 70 * MILLISECOND);
  latch_arrive(&series.hold);
  await_runs(1);
  check_next_run_after(70, 0);
  cr_assert_eq(delay_of(series.future), 100 * MILLISECOND);
}

Test(schedule, a_fixed_delay_is_known_once_the_run_has_ended) {
  begin_slow_first_run(FILCH_FIXED_DELAY);
  advance_ms(30);
  cr_assert_eq(delay_of(series.future), -30 * MILLISECOND);
  latch_arrive(&series.hold);
  AWAIT(delay_of(series.future) == 100 * MILLISECOND);
}

Test(schedule, only_a_pending_scheduled_task_has_a_delay) {
  int64_t delay = 7;
  submit_probes(executor, "A");
  CHECK_OK(schedule_probe('B', SECOND));
  cr_assert(is_invalid_for(filch_future_get_delay(NULL, &delay), "future is NULL"));
  cr_assert(is_invalid_for(filch_future_get_delay(probes['B'].future, NULL), "delay_ns is NULL"));
  cr_assert(is_invalid_for(filch_future_get_delay(probes['A'].future, &delay), "not that of a"));
  CHECK_OK(filch_future_cancel(probes['B'].future, false, NULL));
  cr_assert_eq(filch_future_get_delay(probes['B'].future, &delay), FILCH_ALREADY_SETTLED);
  cr_assert_eq(delay, 7);
}

// Shutting down.

Test(schedule, shutdown_cancels_periodic_tasks_and_waits_for_delayed_ones) {
  CHECK_OK(schedule_probe('A', 200 * MILLISECOND));
  start_series(FILCH_FIXED_RATE, MILLISECOND, MILLISECOND);
  CHECK_OK(filch_executor_shutdown(executor));
  cr_assert_eq(filch_future_state_of(series.future), FILCH_FUTURE_CANCELLED);
  cr_assert_eq(schedule_probe('B', 0), FILCH_SHUT_DOWN);
  advance_ms(199);
  cr_assert_eq(filch_executor_state_of(executor), FILCH_EXECUTOR_SHUTDOWN);
  advance_ms(1);
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  cr_assert_str_eq(probe_start_order(), "A");
  cr_assert_eq(series.runs + probes['B'].cleanups, 0);
}

Test(schedule, shutdown_can_cancel_the_delayed_tasks_that_are_not_yet_due) {
  filch_executor_config config = filch_preset_scheduled(1);
  config.cancel_delayed_on_shutdown = true;
  use_executor(config);
  occupy_worker(executor, 'A');
  CHECK_OK(schedule_probe('B', MILLISECOND));
  CHECK_OK(schedule_probe('C', 10 * SECOND));
  advance_ms(1);
  CHECK_OK(filch_executor_shutdown(executor));
  cr_assert_eq(filch_future_state_of(probes['C'].future), FILCH_FUTURE_CANCELLED);
  release_probe('A');
  CHECK_OK(status_of(probes['B'].future));
}

Test(schedule, a_series_can_outlast_shutdown_until_that_is_turned_off) {
  filch_executor_config config = filch_preset_scheduled(1);
  config.keep_periodic_on_shutdown = true;
  use_executor(config);
  every_100_ms(FILCH_FIXED_RATE);
  CHECK_OK(filch_executor_shutdown(executor));
  await_runs(1);
  for (int i = 0; i < 4; i++) check_next_run_after(100, 0);
  cr_assert_eq(filch_executor_state_of(executor), FILCH_EXECUTOR_SHUTDOWN);
  config.keep_periodic_on_shutdown = false;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  cr_assert_eq(filch_future_state_of(series.future), FILCH_FUTURE_CANCELLED);
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
}

Test(schedule, shutdown_lets_a_periodic_run_finish_and_then_cancels_the_series) {
  begin_slow_first_run(FILCH_FIXED_RATE);
  CHECK_OK(filch_executor_shutdown(executor));
  cr_assert(is_pending(series.future));
  latch_arrive(&series.hold);
  cr_assert_eq(status_of(series.future), FILCH_CANCELLED);
  cr_assert_not(series.saw_flag);
}

static void check_shutdown_cancels_queued_tick(void) {
  CHECK_OK(filch_executor_shutdown(executor));
  cr_assert_eq(filch_future_state_of(series.future), FILCH_FUTURE_CANCELLED);
  cr_assert_eq(series.cleanups, 1);
  cr_assert_eq(counters_of(executor).queued, 0);
  release_probe('A');
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
}

Test(schedule, shutdown_at_once_cancels_a_series_whose_first_tick_is_queued) {
  occupy_worker(executor, 'A');
  every_100_ms(FILCH_FIXED_RATE);
  check_shutdown_cancels_queued_tick();
  cr_assert_eq(series.runs, 0);
}

Test(schedule, shutdown_at_once_cancels_a_series_whose_later_tick_is_queued) {
  use_executor(config_sized(1, 1, 1));
  every_100_ms(FILCH_FIXED_DELAY);
  await_runs(1);
  occupy_worker(executor, 'A');
  advance_ms(100);
  check_shutdown_cancels_queued_tick();
  cr_assert_eq(series.runs, 1);
}

static int never_ticks(void *unused, uint64_t missed) {
  (void)unused, (void)missed;
  abort();
}

static void count_cleanup(void *count) { ++*(atomic_uint *)count; }

Test(schedule, queued_series_without_handles_are_cancelled_once_they_are_no_longer_kept) {
  CHECK_OK(filch_executor_apply_settings(executor, "keep-periodic=on"));
  occupy_worker(executor, 'A');
  atomic_uint cleanups = 0;
  filch_periodic periodic = {sizeof periodic, never_ticks,     &cleanups, count_cleanup, 0,
                             SECOND,          FILCH_FIXED_RATE};
  for (int i = 0; i < 500; i++) CHECK_OK(filch_schedule_periodic(executor, &periodic, NULL));
  CHECK_OK(filch_executor_shutdown(executor));
  cr_assert_eq(cleanups, 0);
  CHECK_OK(filch_executor_apply_settings(executor, "keep-periodic=off"));
  cr_assert_eq(cleanups, 500);
  CHECK_OK(filch_executor_apply_settings(executor, "keep-periodic=on"));
  release_probe('A');
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  cr_assert_eq(cleanups, 500);
}

Test(schedule, cancelling_delayed_tasks_spares_those_that_are_due_but_not_yet_queued) {
  CHECK_OK(filch_executor_apply_settings(executor, "cancel-delayed=on"));
  for (const char *id = "ABC"; *id; id++) CHECK_OK(schedule_probe(*id, MILLISECOND));
  CHECK_OK(schedule_probe('Z', SECOND));
  fault_after(THREADS, 0);
  advance_ms(1);
  fault_clear(THREADS);
  CHECK_OK(filch_executor_shutdown(executor));
  cr_assert_eq(filch_future_state_of(probes['Z'].future), FILCH_FUTURE_CANCELLED);
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  cr_assert_str_eq(probe_start_order(), "ABC");
}

static void append_id(void *cursor, const filch_task_view *task) {
  *(*(char **)cursor)++ = (char)(task->arg ? (struct probe *)task->arg - probes : 'P');
}

Test(schedule, shutdown_now_reports_its_own_tasks_by_deadline_and_settles_them) {
  filch_future *foreign = NULL;
  filch_callable callable = probe_callable('Z');
  CHECK_OK(filch_schedule(NULL, &callable, SECOND, &foreign));
  occupy_worker(executor, 'A');
  start_series(FILCH_FIXED_RATE, 60 * SECOND, SECOND);
  for (const char *id = "51423"; *id; id++)
    CHECK_OK(schedule_probe(*id, 10 * SECOND * (*id - '0')));
  submit_probes(executor, "Q");
  char reported[16] = "", *cursor = reported;
  CHECK_OK(filch_executor_shutdown_now(executor, append_id, &cursor));
  cr_assert_str_eq(reported, "Q12345P");
  cr_assert_eq(status_of(probes['5'].future), FILCH_SHUT_DOWN);
  cr_assert_eq(status_of(series.future), FILCH_SHUT_DOWN);
  CHECK_OK(filch_future_cancel(foreign, false, NULL));
  filch_future_release(foreign);
}
