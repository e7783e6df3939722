// Cancelled tasks leave the queue even when no worker gets to them.
#include <criterion/criterion.h>

#include "tests/support/heap.h"
#include "tests/support/probes.h"
#include "tests/support/race.h"

static int must_not_run(void *arg, void **result) {
  (void)arg, (void)result;
  CHECK(false);
  return 0;
}

static void submit_and_cancel(void *executor, unsigned count) {
  while (count-- > 0) {
    filch_future *future;
    CHECK_OK(filch_submit(executor, must_not_run, NULL, &future));
    CHECK_OK(filch_future_cancel(future, false, NULL));
    filch_future_release(future);
  }
}

Test(backlog, cancelled_tasks_do_not_pile_up_behind_a_stuck_worker) {
  filch_executor *executor = executor_sized(1, 1, 4);
  occupy_worker(executor, 'A');
  long before = heap_in_use();
  submit_and_cancel(executor, 100000);
  cr_assert_lt(heap_in_use(), before + MIB);
  submit_probes(executor, "BCDE");
  cr_assert_eq(submit_probe(executor, 'F'), FILCH_REJECTED);
  release_all_probes();
  CHECK_OK(filch_executor_destroy(executor));
  cr_assert_str_eq(probe_start_order(), "ABCDE");
}

Test(backlog, submitters_go_on_while_the_queue_is_compacted_and_the_order_holds) {
  filch_executor *executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  struct race_gate *gate = race_hold("queue compact", 1);
  filch_future *futures[1000];
  for (size_t i = 0; i < LENGTH(futures); i++)
    CHECK_OK(filch_submit(executor, must_not_run, NULL, &futures[i]));
  for (size_t i = 0; i < LENGTH(futures); i++) {
    CHECK_OK(filch_future_cancel(futures[i], false, NULL));
    filch_future_release(futures[i]);
  }
  race_await_held(gate);
  submit_probes(executor, "CD");
  release_probe('A');
  AWAIT(counters_of(executor).completed == 1);
  cr_assert_eq(probes['B'].runs, 0);
  race_release(gate);
  await_probe_start('D');

  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ABCD");
}
