// Where a task goes: a new core thread, the queue, a new thread up to the maximum, or nowhere.
#include <criterion/criterion.h>

#include "tests/support/probes.h"

static void check_load(filch_executor *executor, unsigned threads, size_t queued,
                       uint64_t rejected) {
  AWAIT(counters_of(executor).active_threads == threads);
  filch_executor_counters counters = counters_of(executor);
  cr_assert_eq(counters.threads, threads);
  cr_assert_eq(counters.queued, queued);
  cr_assert_eq(counters.rejected, rejected);
}

static void check_burst(filch_executor_config config, int tasks, unsigned threads, size_t queued) {
  filch_executor *executor = executor_from(config);
  cr_assert_eq(counters_of(executor).threads, 0);
  int accepted = submit_held_probes(executor, 1, tasks);
  cr_assert_eq((size_t)accepted, threads + queued);
  check_load(executor, threads, queued, (uint64_t)(tasks - accepted));
  finish_probes(executor);
  for (int id = 1; id <= tasks; id++) cr_assert_eq(probes[id].runs, id <= accepted);
}

Test(admission, an_unbounded_queue_keeps_the_threads_at_the_core) {
  check_burst(config_sized(10, 20, FILCH_UNBOUNDED), 30, 10, 20);
}

Test(admission, an_exactly_full_queue_adds_no_thread) {
  check_burst(config_sized(10, 20, 20), 30, 10, 20);
}

Test(admission, without_a_queue_it_accepts_one_task_for_each_thread) {
  check_burst(config_sized(10, 20, 0), 30, 20, 0);
}

Test(admission, it_accepts_the_maximum_plus_the_capacity) {
  check_burst(config_sized(10, 20, 30), 51, 20, 30);
}

Test(admission, a_fixed_size_accepts_its_threads_plus_the_capacity) {
  check_burst(config_sized(30, 30, 50), 100, 30, 50);
}

Test(admission, a_new_thread_takes_the_new_task_ahead_of_the_queue) {
  filch_executor *executor = executor_sized(10, 20, 20);
  cr_assert_eq(submit_held_probes(executor, 1, 50), 40);
  check_load(executor, 20, 20, 10);
  for (int id = 1; id <= 40; id++) {
    if (id <= 10 || id > 30) await_probe_start(id);
  }
  for (int id = 11; id <= 30; id++) cr_assert_eq(probes[id].runs, 0);
  finish_probes(executor);
}

Test(admission, a_core_of_zero_gets_one_thread_for_its_queue) {
  filch_executor *executor = executor_sized(0, 5, FILCH_UNBOUNDED);
  cr_assert_eq(submit_held_probes(executor, 'A', 'E'), 5);
  check_load(executor, 1, 4, 0);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ABCDE");
}

Test(admission, a_core_of_zero_grows_only_once_the_queue_is_full) {
  filch_executor *executor = executor_sized(0, 3, 2);
  occupy_worker(executor, 'A');
  cr_assert_eq(submit_held_probes(executor, 'B', 'C'), 2);
  check_load(executor, 1, 2, 0);
  occupy_worker(executor, 'D');
  occupy_worker(executor, 'E');
  cr_assert_eq(submit_probe(executor, 'F'), FILCH_REJECTED);
  cr_assert_str_eq(probe_start_order(), "ADE");
  finish_probes(executor);
}

Test(admission, below_the_core_a_task_starts_a_thread_although_one_is_idle) {
  filch_executor *executor = executor_sized(3, 3, FILCH_UNBOUNDED);
  for (int id = 1; id <= 4; id++) {
    complete_probe(executor, id);
    await_all_idle(executor);
    cr_assert_eq((int)counters_of(executor).threads, id < 3 ? id : 3);
  }
  finish_probes(executor);
  cr_assert_str_eq(probes[1].thread, "worker-1");
  cr_assert_str_eq(probes[2].thread, "worker-2");
  cr_assert_str_eq(probes[3].thread, "worker-3");
}

Test(admission, the_cached_preset_reuses_an_idle_thread_and_otherwise_starts_one) {
  filch_executor *executor = executor_from(filch_preset_cached());
  for (int id = 101; id <= 103; id++) {
    complete_probe(executor, id);
    await_all_idle(executor);
  }
  cr_assert_eq(counters_of(executor).largest_threads, 1);
  cr_assert_eq(submit_held_probes(executor, 1, 100), 100);
  check_load(executor, 100, 0, 0);
  finish_probes(executor);
}

Test(admission, at_the_maximum_a_task_is_still_queued_if_there_is_room) {
  filch_executor *executor = executor_sized(1, 2, 1);
  occupy_worker(executor, 'A');
  cr_assert_eq(submit_held_probes(executor, 'B', 'C'), 2);
  release_probe('C');
  await_probe_start('B');
  check_load(executor, 2, 0, 0);
  cr_assert_eq(submit_probe(executor, 'D'), FILCH_OK);
  cr_assert_eq(submit_probe(executor, 'E'), FILCH_REJECTED);
  finish_probes(executor);
}

Test(admission, growing_before_queueing_uses_idle_threads_then_new_ones_then_the_queue) {
  filch_executor_config config = config_sized(1, 3, 2);
  config.grow_before_queueing = true;
  filch_executor *executor = executor_from(config);
  complete_probe(executor, 'A');
  await_all_idle(executor);
  for (int id = 1; id <= 3; id++) {
    occupy_worker(executor, id);
    check_load(executor, (unsigned)id, 0, 0);
  }
  cr_assert_eq(submit_held_probes(executor, 4, 6), 2);
  check_load(executor, 3, 2, 1);
  finish_probes(executor);
}

static void queue_grandchild(void *executor) {
  probe_run(&probes['x']);
  submit_probes(executor, "z");
}

static void queue_children(void *executor) {
  probe_run(&probes['A']);
  CHECK_OK(filch_execute(executor, queue_grandchild, executor));
  submit_probes(executor, "y");
}

Test(admission, tasks_submitted_by_a_task_go_to_the_back) {
  filch_executor *executor = executor_from(filch_preset_single());
  hold_probe('A');
  CHECK_OK(filch_execute(executor, queue_children, executor));
  submit_probes(executor, "BC");
  release_probe('A');
  AWAIT(counters_of(executor).completed == 6);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ABCxyz");
}

Test(admission, a_cancelled_task_frees_its_place_at_once) {
  filch_executor *executor = executor_sized(1, 1, 2);
  occupy_worker(executor, 'A');
  submit_probes(executor, "BC");
  CHECK_OK(filch_future_cancel(probes['B'].future, false, NULL));
  cr_assert_eq(probes['B'].cleanups, 1);
  cr_assert_eq(counters_of(executor).queued, 1);
  cr_assert_eq(counters_of(executor).submitted, 2);
  submit_probes(executor, "D");
  cr_assert_eq(submit_probe(executor, 'E'), FILCH_REJECTED);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ACD");
  cr_assert_eq(probes['B'].outcome, FILCH_CANCELLED);
}

Test(admission, a_batch_runs_in_order_and_stops_at_the_first_refusal) {
  filch_executor *executor = executor_sized(1, 1, 3);
  occupy_worker(executor, 'A');
  void *args[] = {&probes['B'], &probes['C'], &probes['D'], &probes['E'], &probes['F']};
  size_t accepted = 9;
  cr_assert_eq(filch_execute_batch(executor, probe_run, NULL, 0, &accepted), FILCH_OK);
  cr_assert_eq(accepted, 0);
  cr_assert_eq(filch_execute_batch(executor, probe_run, args, 1, NULL), FILCH_OK);
  cr_assert_eq(filch_execute_batch(executor, probe_run, args + 1, 4, &accepted), FILCH_REJECTED);
  cr_assert_eq(accepted, 2);
  check_load(executor, 1, 3, 1);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ABCD");
}

static void check_counts(filch_executor *executor, unsigned threads, uint64_t completed) {
  filch_executor_counters counters = counters_of(executor);
  cr_assert_eq(counters.threads, threads);
  cr_assert_eq(counters.completed, completed);
  cr_assert_eq(counters.largest_threads, 3);
  cr_assert_eq(counters.submitted, 5);
}

Test(admission, the_counters_follow_a_burst_to_termination) {
  filch_executor *executor = executor_sized(2, 3, 2);
  cr_assert_eq(submit_held_probes(executor, 1, 6), 5);
  check_load(executor, 3, 2, 1);
  check_counts(executor, 3, 0);
  release_all_probes();
  await_all_idle(executor);
  cr_assert_eq(counters_of(executor).active_threads, 0);
  check_counts(executor, 3, 5);
  CHECK_OK(filch_executor_shutdown(executor));
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  check_load(executor, 0, 0, 1);
  check_counts(executor, 0, 5);
  finish_probes(executor);
}
