// Batches that are long enough to be queued in runs.
#include <criterion/criterion.h>

#include "tests/support/check.h"
#include "tests/support/probes.h"

enum { TASKS = 20000, CAPACITY = 1000 };

static void *numbers[TASKS];
static uintptr_t tasks_run;

static void check_turn(void *number) { CHECK((uintptr_t)number == tasks_run++); }

static void number_tasks(void) {
  for (uintptr_t i = 0; i < TASKS; i++) numbers[i] = (void *)i;
}

TestSuite(batch, .init = number_tasks);

Test(batch, runs_each_task_once_and_in_order) {
  filch_executor *executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  size_t accepted = 0;
  CHECK_OK(filch_execute_batch(executor, check_turn, numbers, TASKS, &accepted));
  CHECK_OK(filch_executor_destroy(executor));
  cr_assert_eq(accepted, TASKS);
  cr_assert_eq(tasks_run, TASKS);
}

Test(batch, fills_a_bounded_queue_exactly) {
  filch_executor *executor = executor_sized(1, 1, CAPACITY);
  occupy_worker(executor, 'A');
  size_t accepted = 0;
  CHECK(filch_execute_batch(executor, check_turn, numbers, TASKS, &accepted) == FILCH_REJECTED);
  cr_assert_eq(accepted, CAPACITY);
  finish_probes(executor);
  cr_assert_eq(tasks_run, CAPACITY);
}
