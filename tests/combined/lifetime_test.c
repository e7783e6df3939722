// What an executor waits for before it is freed, how much it discards, and when its threads leave.
#include <criterion/criterion.h>

#include "tests/combined/callers.h"
#include "tests/combined/pieces.h"

static filch_group *group;

static void make_group(void *unused) {
  (void)unused;
  group = group_on(NULL);
}

static int run_probe(void *probe) {
  probe_run(probe);
  return 0;
}

static void spawn_and_wait(void *probe) {
  CHECK_OK(filch_group_spawn(group, run_probe, probe));
  CHECK_OK(filch_group_wait(group, NULL));
}

Test(destroy, it_waits_for_a_groups_task_that_an_outside_waiter_is_running) {
  filch_executor *executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  run_as_task(executor, make_group, NULL);
  occupy_worker(executor, 'A');
  hold_probe('B');
  struct call waiter = {.fn = spawn_and_wait, .arg = &probes['B']};
  start_thread(&waiter);
  await_probe_start('B');
  cr_assert_str_eq(probes['B'].thread, "team");
  release_probe('A');

  struct call destroyer = {.fn = destroy_executor, .arg = executor};
  start_thread(&destroyer);
  cr_assert_not(has_returned_at_rest(&destroyer), "destroy did not wait");
  release_probe('B');
  finish_thread(&destroyer);
  finish_thread(&waiter);
  cr_assert_eq(filch_group_spawn(group, run_probe, &probes['C']), FILCH_SHUT_DOWN);
  CHECK_OK(filch_group_destroy(group));
  filch_future_release(probes['A'].future);
}

// Probes 1 to BACKLOG are queued, which is far above the capacity.
enum { BACKLOG = 50, CAPACITY = 4 };

static void check_each_submission_drops_one(filch_executor *executor) {
  enum { SUBMISSIONS = 3 };
  for (int i = 1; i <= SUBMISSIONS; i++) {
    CHECK_OK(submit_probe(executor, BACKLOG + i));
    cr_assert_eq(counters_of(executor).queued, BACKLOG);
    cr_assert_eq(counters_of(executor).rejected, (uint64_t)i);
  }
  finish_probes(executor);
  for (int id = 1; id <= BACKLOG + SUBMISSIONS; id++) {
    cr_assert_eq(probes[id].outcome, id <= SUBMISSIONS ? FILCH_DISCARDED : FILCH_OK, "task %d", id);
  }
}

Test(discard_oldest, it_drops_one_task_from_a_queue_that_due_tasks_have_overfilled) {
  filch_executor *executor = executor_with_policy(1, CAPACITY, FILCH_POLICY_DISCARD_OLDEST);
  occupy_worker(executor, 'A');
  int64_t deadline = filch_now() + MILLISECOND;
  for (int id = 1; id <= BACKLOG; id++) {
    filch_callable callable = probe_callable(id);
    CHECK_OK(filch_schedule_at(executor, &callable, deadline, &probes[id].future));
    AWAIT(counters_of(executor).queued == (size_t)id);
  }
  check_each_submission_drops_one(executor);
}

Test(discard_oldest, it_drops_one_task_from_a_queue_whose_capacity_was_lowered) {
  filch_executor *executor = executor_with_policy(1, BACKLOG, FILCH_POLICY_DISCARD_OLDEST);
  occupy_worker(executor, 'A');
  for (int id = 1; id <= BACKLOG; id++) CHECK_OK(submit_probe(executor, id));
  filch_executor_config config = config_in_force(executor);
  config.queue_capacity = CAPACITY;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  check_each_submission_drops_one(executor);
}

Test(keep_alive, shortening_it_restarts_the_idle_time) {
  const int64_t shorter = 100 * MILLISECOND;
  filch_executor *executor = executor_sized(0, 1, 0);
  complete_probe(executor, 'A');
  await_all_idle(executor);
  sleep_for(shorter + shorter / 4);

  filch_executor_config config = config_in_force(executor);
  config.keep_alive_ns = shorter;
  int64_t began = now_ns();
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  await_asleep(WORKER_NAME);
  unsigned threads = counters_of(executor).threads;
  bool looked_in_time = now_ns() - began < shorter;
  AWAIT(counters_of(executor).threads == 0);
  finish_probes(executor);
  if (!looked_in_time) cr_skip_test("the test was held up for a whole keep-alive");
  cr_assert_eq(threads, 1);
}
