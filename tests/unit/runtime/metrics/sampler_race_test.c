// The histograms, on a clock that only the tests and their tasks move, so durations are known.
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/snapshots.h"
#include "tests/support/threads.h"
#include "tests/support/virtual_clock.h"

TestSuite(sampling, .init = stop_clock);

static void take(void *duration) { filch_timers_advance((int64_t)(intptr_t)duration); }

static void execute_taking(filch_executor *executor, int64_t duration) {
  CHECK_OK(filch_execute(executor, take, (void *)(intptr_t)duration));
}

static void await_done(filch_executor *executor) {
  AWAIT(counters_of(executor).completed == counters_of(executor).submitted);
  await_all_idle(executor);
}

static filch_metrics once_idle(filch_executor *executor) {
  await_done(executor);
  return metrics_of(executor);
}

static uint64_t tasks_of(const filch_histogram *histogram, int64_t duration) {
  unsigned bucket = 0;
  while (filch_histogram_bound(bucket) < duration) bucket++;
  return histogram->buckets[bucket];
}

static void assert_near(uint64_t estimate, double truth, double tolerance) {
  cr_assert(estimate > truth * (1 - tolerance) && estimate < truth * (1 + tolerance),
            "%.0f for %.0f", (double)estimate, truth);
}

Test(sampling, a_few_tasks_are_timed_exactly) {
  filch_executor *executor = executor_named("exact");
  occupy_worker(executor, 'A');
  execute_taking(executor, 2 * SECOND);
  execute_taking(executor, 150);
  advance_ms(30);
  release_probe('A');
  filch_metrics metrics = once_idle(executor);
  cr_assert(metrics.queue_wait.count == 3 && metrics.queue_wait.samples == 3);
  cr_assert_eq(tasks_of(&metrics.queue_wait, 0), 1);
  cr_assert_eq(tasks_of(&metrics.queue_wait, 30 * MILLISECOND), 1);
  cr_assert_eq(tasks_of(&metrics.queue_wait, 2030 * MILLISECOND), 1);
  cr_assert_eq(metrics.run_time.sum_ns, 2030 * MILLISECOND + 150);

  char *text = NULL;
  CHECK_OK(filch_metrics_prometheus(&text));
#define RUN_TIME(part, bound, value) \
  "filch_run_time_seconds_" part "{pool=\"exact\",id=\"1\"" bound "} " value "\n"
  cr_assert(strstr(text, RUN_TIME("bucket", ",le=\"0.0000001\"", "0")
                             RUN_TIME("bucket", ",le=\"0.0000002\"", "1")));
  cr_assert(
      strstr(text, RUN_TIME("bucket", ",le=\"1\"", "2") RUN_TIME("bucket", ",le=\"2\"", "3")));
  cr_assert(strstr(text, RUN_TIME("bucket", ",le=\"+Inf\"", "3") RUN_TIME("sum", "", "2.03000015")
                             RUN_TIME("count", "", "3")));
  free(text);
  finish_probes(executor);
}

static void flood(filch_executor *executor, int tasks) {
  for (int i = 0; i < tasks; i++) CHECK_OK(filch_execute(executor, do_nothing, NULL));
}

static void check_trickle_after_flood(filch_executor_config config) {
  config.policy = FILCH_POLICY_WAIT;
  filch_executor *executor = executor_from(config);
  flood(executor, 3000);
  cr_assert_lt(once_idle(executor).run_time.samples, 300);
  for (int i = 0; i < 50; i++) {
    advance_ms(100);
    execute_taking(executor, 7 * MILLISECOND);
    await_done(executor);
  }
  // The first may still be taken for part of the flood.
  filch_metrics metrics = metrics_of(executor);
  cr_assert_geq(tasks_of(&metrics.run_time, 7 * MILLISECOND), 49);
  finish_probes(executor);
}

Test(sampling, a_trickle_is_timed_in_full_even_after_a_flood) {
  check_trickle_after_flood(config_sized(1, 1, FILCH_UNBOUNDED));
}

Test(sampling, so_is_a_trickle_of_hand_offs) { check_trickle_after_flood(config_sized(1, 1, 0)); }

Test(sampling, a_snapshot_notices_that_a_flood_has_ended) {
  filch_executor *executor = executor_named("watched");
  flood(executor, 3000);
  await_done(executor);
  advance_ms(100);
  metrics_of(executor);
  execute_taking(executor, SECOND);
  filch_histogram run_time = once_idle(executor).run_time;
  cr_assert_eq(tasks_of(&run_time, SECOND), 1);
  finish_probes(executor);
}

Test(sampling, samples_stand_for_a_load_that_alternates) {
  filch_executor_config config = config_sized(1, 1, 64);
  config.policy = FILCH_POLICY_WAIT;
  filch_executor *executor = executor_from(config);
  for (int i = 0; i < 40000; i++) execute_taking(executor, (i % 2 ? 15 : 1) * MICROSECOND);
  filch_histogram run_time = once_idle(executor).run_time;
  cr_assert_lt(run_time.samples, 4000);
  assert_near(tasks_of(&run_time, MICROSECOND), 20000, 0.3);
  assert_near(tasks_of(&run_time, 15 * MICROSECOND), 20000, 0.3);
  finish_probes(executor);
}

Test(sampling, the_far_end_of_a_deep_backlog_is_timed) {
  filch_executor *executor = executor_named("deep");
  occupy_worker(executor, 'A');
  for (int i = 0; i < 20000; i++) {
    advance_ms(1);
    execute_taking(executor, i < 2000 ? 0 : MICROSECOND);
  }
  release_probe('A');
  filch_metrics metrics = once_idle(executor);
  assert_near(tasks_of(&metrics.run_time, MICROSECOND), 18000, 0.7);
  cr_assert_gt(filch_histogram_quantile(&metrics.queue_wait, 0.9), 10 * SECOND);
  finish_probes(executor);
}

static void submit_many(void *executor, unsigned index) {
  (void)index;
  for (int i = 0; i < 10000; i++) execute_taking(executor, 10 * MICROSECOND);
}

Test(sampling, many_producers_and_workers_count_no_task_twice) {
  filch_executor_config config = config_sized(3, 3, 32);
  config.policy = FILCH_POLICY_WAIT;
  filch_executor *executor = executor_from(config);
  team_join(team_start(4, submit_many, executor));
  filch_metrics metrics = once_idle(executor);
  cr_assert_eq(metrics.queue_wait.count, metrics.run_time.count);
  // No task is timed while a producer is descheduled in the middle of a note, so it may be short.
  cr_assert(metrics.run_time.count > 0 && metrics.run_time.count < 52000);
  finish_probes(executor);
}

Test(sampling, dropped_tasks_leave_no_trace) {
  filch_executor_config config = config_sized(1, 1, 2);
  config.policy = FILCH_POLICY_DISCARD_OLDEST;
  filch_executor *executor = executor_from(config);
  occupy_worker(executor, 'A');
  for (int i = 0; i < 500; i++) {
    advance_ms(1000);
    flood(executor, 1);
  }
  release_probe('A');
  filch_histogram queue_wait = once_idle(executor).queue_wait;
  cr_assert(queue_wait.count == 3 && queue_wait.sum_ns == SECOND);
  finish_probes(executor);
}
