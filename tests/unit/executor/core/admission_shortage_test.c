// Short of threads or memory, a task is refused whole or runs on the threads that there are.
#include <criterion/criterion.h>

#include "tests/support/faults.h"
#include "tests/support/probes.h"

static void check_refuses_without_threads(unsigned core, size_t capacity) {
  filch_executor *executor = executor_sized(core, 1, capacity);
  fault_after(THREADS, 0);
  cr_assert_eq(submit_probe(executor, 'A'), FILCH_NO_THREAD);
  cr_assert_str_eq(filch_last_error(), filch_status_text(FILCH_NO_THREAD));
  cr_assert_eq(filch_executor_prestart(executor, 1), 0);
  filch_executor_counters counters = counters_of(executor);
  cr_assert(counters.largest_threads == 0 && counters.queued == 0 && counters.submitted == 0);
  fault_clear(THREADS);
  complete_probe(executor, 'B');
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "B");
  cr_assert_str_eq(probes['B'].thread, "worker-1");
  cr_assert_eq(probes['A'].cleanups, 0);
}

Test(executor_shortage, without_any_thread_a_task_is_refused_and_not_queued) {
  check_refuses_without_threads(1, FILCH_UNBOUNDED);
}

Test(executor_shortage, a_core_of_zero_refuses_too) {
  check_refuses_without_threads(0, FILCH_UNBOUNDED);
}

Test(executor_shortage, a_hand_off_refuses_too) { check_refuses_without_threads(0, 0); }

Test(executor_shortage, one_thread_serves_the_queue_when_no_more_start) {
  filch_executor *executor = executor_sized(3, 5, 2);
  fault_after(THREADS, 1);
  cr_assert_eq(submit_held_probes(executor, 'A', 'D'), 3);
  cr_assert_eq(counters_of(executor).threads, 1);
  fault_clear(THREADS);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ABC");
}

static atomic_int runs, cleanups;

static void count_run(void *unused) {
  (void)unused;
  runs++;
}

static int count_call(void *unused, void **result) {
  (void)result;
  count_run(unused);
  return 0;
}

static void count_cleanup(void *unused) {
  (void)unused;
  cleanups++;
}

static const filch_callable counted = {count_call, NULL, count_cleanup, NULL};

static int count_if_accepted(filch_status status) {
  cr_assert(status == FILCH_OK || status == FILCH_NO_MEMORY, "%s", filch_status_text(status));
  return status == FILCH_OK;
}

static void use_executor(filch_executor *executor) {
  int executed = 0, submitted = 0;
  for (int i = 0; i < 3; i++) {
    executed += count_if_accepted(filch_execute(executor, count_run, NULL));
    submitted += count_if_accepted(filch_submit_callable(executor, &counted, NULL));
  }
  CHECK_OK(filch_executor_destroy(executor));
  cr_assert_eq(runs, executed + submitted);
  cr_assert_eq(cleanups, submitted);
}

static void use_invocations(filch_executor *executor) {
  filch_callable tasks[] = {counted, counted, counted};
  filch_future *futures[LENGTH(tasks)];
  if (count_if_accepted(filch_invoke_all(executor, tasks, LENGTH(tasks), HANG_TIME, futures))) {
    for (size_t i = 0; i < LENGTH(tasks); i++) filch_future_release(futures[i]);
  }
  count_if_accepted(filch_invoke_any(executor, tasks, LENGTH(tasks), HANG_TIME, NULL, NULL));
  CHECK_OK(filch_executor_destroy(executor));
  cr_assert_eq(cleanups, 2 * LENGTH(tasks));
}

static void fail_each_allocation(void (*use_and_destroy)(filch_executor *)) {
  long granted = 0;
  for (long refused = 1; refused > 0; granted++) {
    filch_executor_config config = config_sized(2, 2, FILCH_UNBOUNDED);
    filch_executor *executor = NULL;
    runs = cleanups = 0;
    fault_after(MEMORY, granted);
    if (count_if_accepted(filch_executor_create(&config, &executor))) use_and_destroy(executor);
    refused = fault_clear(MEMORY);
  }
  cr_assert_gt(granted, 5);
}

Test(executor_shortage, only_accepted_tasks_run_whichever_allocation_fails) {
  fail_each_allocation(use_executor);
}

Test(executor_shortage, invocations_clean_up_every_task_whichever_allocation_fails) {
  fail_each_allocation(use_invocations);
}

Test(executor_shortage, execute_allocates_nothing_per_task) {
  filch_executor *executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  occupy_worker(executor, 'A');
  long before = requests_for(MEMORY);
  for (int i = 0; i < 100000; i++) CHECK_OK(filch_execute(executor, count_run, NULL));
  cr_assert_lt(requests_for(MEMORY) - before, 20);
  finish_probes(executor);
  cr_assert_eq(runs, 100000);
}
