// Running several tasks at once: invoke_all, invoke_any and completion queues.
#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/probes.h"
#include "tests/support/threads.h"

#define SHORT_TIME (100 * MILLISECOND)

static filch_executor *executor;
static filch_callable tasks[4];
static void *winner;
static int last_error;

static size_t list_tasks(const char *ids) {
  for (size_t i = 0; ids[i]; i++) tasks[i] = probe_callable(ids[i]);
  return strlen(ids);
}

static filch_status invoke_all(const char *ids, int64_t timeout_ns) {
  filch_future *futures[LENGTH(tasks)] = {0};
  filch_status status = filch_invoke_all(executor, tasks, list_tasks(ids), timeout_ns, futures);
  for (size_t i = 0; ids[i]; i++) {
    CHECK(status ? !futures[i] : filch_future_state_of(futures[i]) != FILCH_FUTURE_PENDING);
    probes[(int)ids[i]].future = futures[i];
  }
  return status;
}

static filch_status invoke_any(const char *ids, int64_t timeout_ns) {
  return filch_invoke_any(executor, tasks, list_tasks(ids), timeout_ns, &winner, &last_error);
}

static void finish(const char *invoked) {
  finish_probes(executor);
  for (; *invoked; invoked++) cr_assert_eq(probes[(int)*invoked].cleanups, 1);
}

static void release_once_started(void *ids, unsigned index) {
  (void)index;
  await_probe_start(((const char *)ids)[0]);
  release_probe(((const char *)ids)[1]);
}

// A loaded machine may not start the task before its time is up. If it does, the flag must follow.
static bool was_stopped(int id) { return probes[id].runs == 0 || probes[id].saw_flag; }

Test(invoke, all_gives_futures_in_input_order_and_a_failure_cancels_nothing) {
  executor = executor_sized(3, 3, 0);
  hold_probe('A');
  probes['B'].error = 7;
  struct team *releaser = team_start(1, release_once_started, (char[]){"CA"});
  cr_assert_eq(invoke_all("ABC", FILCH_FOREVER), FILCH_OK);
  team_join(releaser);
  void *result = NULL;
  CHECK_OK(filch_future_get(probes['A'].future, 0, &result));
  cr_assert_eq(result, &probes['A']);
  finish("ABC");
  cr_assert(probes['B'].outcome == FILCH_TASK_FAILED && probes['C'].outcome == FILCH_OK);
}

Test(invoke, all_of_nothing_succeeds_and_any_of_nothing_is_invalid) {
  executor = executor_sized(1, 1, 0);
  cr_assert_eq(invoke_all("", FILCH_FOREVER), FILCH_OK);
  cr_assert_eq(invoke_any("", FILCH_FOREVER), FILCH_INVALID);
  finish("");
}

Test(invoke, all_cancels_the_unfinished_tasks_when_its_time_is_up) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  probes['B'].sleeps = true;
  cr_assert_eq(invoke_all("ABC", SHORT_TIME), FILCH_OK);
  finish("ABC");
  cr_assert(probes['A'].outcome == FILCH_OK || probes['B'].runs == 0);
  cr_assert(probes['B'].outcome == FILCH_CANCELLED && was_stopped('B'));
  cr_assert(probes['C'].outcome == FILCH_CANCELLED && probes['C'].runs == 0);
}

Test(invoke, all_submits_nothing_without_time) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  cr_assert_eq(invoke_all("AB", 0), FILCH_OK);
  cr_assert_eq(counters_of(executor).largest_threads, 0);
  finish("AB");
  cr_assert(probes['A'].outcome == FILCH_CANCELLED && probes['B'].outcome == FILCH_CANCELLED);
}

Test(invoke, any_without_time_leaves_nothing_queued) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  occupy_worker(executor, 'A');
  cr_assert_eq(invoke_any("BC", 0), FILCH_TIMED_OUT);
  cr_assert_eq(counters_of(executor).queued, 0);
  finish("BC");
  cr_assert_str_eq(probe_start_order(), "A");
}

Test(invoke, any_gives_the_first_success_and_interrupts_the_rest_without_waiting) {
  executor = executor_sized(3, 3, 0);
  probes['A'].error = 7;
  hold_probe('B');
  hold_probe('C');
  struct team *releaser = team_start(1, release_once_started, (char[]){"BC"});
  cr_assert_eq(invoke_any("ABC", FILCH_FOREVER), FILCH_OK);
  team_join(releaser);
  cr_assert(winner == &probes['C'] && last_error == 0);
  finish("ABC");
  cr_assert(probes['B'].saw_flag && probes['B'].destroyed_results == 1);
  cr_assert_eq(probes['C'].destroyed_results, 0, "the winner's value is the caller's");
}

Test(invoke, any_gives_the_last_failure_if_all_fail) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  for (int id = 'A'; id <= 'C'; id++) probes[id].error = id;
  cr_assert_eq(invoke_any("ABC", FILCH_FOREVER), FILCH_TASK_FAILED);
  cr_assert(winner == NULL && last_error == 'C');
  finish("ABC");
}

Test(invoke, any_interrupts_every_task_when_its_time_is_up) {
  executor = executor_sized(2, 2, 0);
  probes['A'].sleeps = probes['B'].sleeps = true;
  cr_assert_eq(invoke_any("AB", SHORT_TIME), FILCH_TIMED_OUT);
  finish("AB");
  cr_assert(was_stopped('A') && was_stopped('B'));
}

Test(invoke, a_refusal_cancels_the_tasks_that_were_accepted) {
  executor = executor_sized(1, 1, 1);
  occupy_worker(executor, 'A');
  cr_assert_eq(invoke_all("BC", FILCH_FOREVER), FILCH_REJECTED);
  cr_assert_eq(invoke_any("DE", FILCH_FOREVER), FILCH_REJECTED);
  cr_assert_str_eq(filch_last_error(), filch_status_text(FILCH_REJECTED));
  finish("BCDE");
  cr_assert_str_eq(probe_start_order(), "A");
}

static int invoke_until_interrupted(void *unused, void **result) {
  (void)unused, (void)result;
  CHECK(invoke_all("AB", FILCH_FOREVER) == FILCH_INTERRUPTED);
  return 0;
}

Test(invoke, interrupting_the_caller_of_all_cancels_its_tasks) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  probes['A'].sleeps = true;
  filch_future *caller = NULL;
  CHECK_OK(filch_submit(NULL, invoke_until_interrupted, NULL, &caller));
  await_probe_start('A');
  CHECK_OK(filch_future_cancel(caller, true, NULL));
  CHECK_OK(filch_future_await_stop(caller, HANG_TIME));
  filch_future_release(caller);
  finish("AB");
  cr_assert(probes['A'].saw_flag && probes['B'].runs == 0);
}

static int outlast_the_timeout(void *probe, void **result) {
  sleep_for(SHORT_TIME);
  return probe_call(probe, result);
}

Test(invoke, tasks_run_by_the_caller_use_up_the_time_and_end_the_race) {
  filch_executor_config config = config_sized(1, 1, 0);
  config.policy = FILCH_POLICY_CALLER_RUNS;
  executor = executor_from(config);
  occupy_worker(executor, 'A');
  cr_assert_eq(invoke_any("xy", FILCH_FOREVER), FILCH_OK);
  cr_assert_eq(winner, &probes['x']);

  filch_future *futures[2];
  list_tasks("BC");
  tasks[0].fn = outlast_the_timeout;
  CHECK_OK(filch_invoke_all(executor, tasks, 2, SHORT_TIME, futures));
  probes['B'].future = futures[0];
  probes['C'].future = futures[1];
  finish("xyBC");
  cr_assert_str_eq(probe_start_order(), "AxB");
  cr_assert(probes['B'].outcome == FILCH_OK && probes['C'].outcome == FILCH_CANCELLED);
}

static void invoke_on_own_executor(void *done) {
  CHECK_OK(invoke_all("AB", FILCH_FOREVER));
  CHECK_OK(invoke_any("CDE", FILCH_FOREVER));
  latch_arrive(done);
}

Test(invoke, the_only_worker_runs_what_it_invokes_and_stops_at_the_first_success) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  probes['C'].error = 7;
  struct latch done = {1};
  CHECK_OK(filch_execute(executor, invoke_on_own_executor, &done));
  latch_wait(&done);
  finish("ABCDE");
  cr_assert_str_eq(probe_start_order(), "ABCD");
}

static filch_completion_queue *queue_watching(const char *ids) {
  filch_completion_queue *queue = NULL;
  CHECK_OK(filch_completion_queue_create(&queue));
  submit_probes(executor, ids);
  for (; *ids; ids++) CHECK_OK(filch_completion_queue_add(queue, probes[(int)*ids].future));
  return queue;
}

static void check_next(filch_completion_queue *queue, int64_t timeout_ns, int id) {
  filch_future *future = NULL;
  cr_assert_eq(filch_completion_queue_take(queue, timeout_ns, &future),
               id ? FILCH_OK : FILCH_TIMED_OUT);
  cr_assert_eq(future, probes[id].future);
  filch_future_release(future);
}

Test(task_completion, futures_come_out_in_the_order_in_which_they_settle) {
  executor = executor_sized(3, 3, 0);
  for (int id = 'A'; id <= 'C'; id++) hold_probe(id);
  probes['A'].error = 7;
  filch_completion_queue *queue = queue_watching("ABC");
  check_next(queue, 0, 0);
  for (const char *id = "CAB"; *id; id++) {
    release_probe(*id);
    check_next(queue, FILCH_FOREVER, *id);
  }
  check_next(queue, MILLISECOND, 0);
  filch_completion_queue_destroy(queue);
  finish("ABC");
}

Test(task_completion, a_cancelled_task_is_reported_at_once) {
  executor = executor_sized(1, 1, 1);
  occupy_worker(executor, 'A');
  filch_completion_queue *queue = queue_watching("B");
  CHECK_OK(filch_future_cancel(probes['B'].future, false, NULL));
  check_next(queue, 0, 'B');
  filch_completion_queue_destroy(queue);
  finish("B");
}

Test(task_completion, no_report_is_lost_while_nobody_takes) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  occupy_worker(executor, 'A');
  filch_completion_queue *queue = queue_watching("BCDE");
  release_probe('A');
  await_all_idle(executor);
  for (int id = 'B'; id <= 'D'; id++) check_next(queue, 0, id);
  filch_completion_queue_destroy(queue);
  finish("BCDE");
}
