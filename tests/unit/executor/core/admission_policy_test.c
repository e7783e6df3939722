// What each policy does with a task that finds no room, or comes after a shutdown.
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/probes.h"
#include "tests/support/threads.h"

static filch_executor *busy_executor(filch_policy policy, size_t capacity, const char *queued) {
  filch_executor_config config = config_sized(1, 1, capacity);
  config.policy = policy;
  filch_executor *executor = executor_from(config);
  occupy_worker(executor, 'A');
  submit_probes(executor, queued);
  return executor;
}

Test(policy, abort_refuses_and_leaves_the_argument_to_the_caller) {
  filch_executor *executor = busy_executor(FILCH_POLICY_ABORT, 2, "BC");
  cr_assert_eq(submit_probe(executor, 'D'), FILCH_REJECTED);
  cr_assert_str_eq(filch_last_error(), "no room for the task");
  cr_assert_null(probes['D'].future);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ABC");
  cr_assert_eq(probes['D'].cleanups, 0);
}

Test(policy, caller_runs_on_the_submitter_and_outside_the_counts) {
  filch_executor *executor = busy_executor(FILCH_POLICY_CALLER_RUNS, 2, "BC");
  submit_probes(executor, "D");
  cr_assert_eq(filch_future_state_of(probes['D'].future), FILCH_FUTURE_SUCCEEDED);
  cr_assert_str_eq(probes['D'].thread, own_thread_name());
  CHECK_OK(filch_execute(executor, probe_run, &probes['E']));
  release_probe('A');
  await_all_idle(executor);
  filch_executor_counters counters = counters_of(executor);
  cr_assert(counters.submitted == 3 && counters.completed == 3 && counters.rejected == 2);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ADEBC");
}

Test(policy, the_error_of_a_task_run_by_its_caller_goes_to_the_future) {
  filch_executor *executor = busy_executor(FILCH_POLICY_CALLER_RUNS, 0, "");
  probes['B'].error = 7;
  submit_probes(executor, "B");
  cr_assert_eq(filch_future_error(probes['B'].future), 7);
  cr_assert_eq(counters_of(executor).failed, 1);
  finish_probes(executor);
}

static void check_discards(filch_executor *executor, int victim, const char *order) {
  submit_probes(executor, "D");
  cr_assert_eq(filch_future_get(probes[victim].future, 0, NULL), FILCH_DISCARDED);
  cr_assert_eq(probes[victim].cleanups, 1);
  cr_assert_eq(counters_of(executor).submitted, strlen(order));
  cr_assert_eq(counters_of(executor).rejected, 1);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), order);
}

Test(policy, discard_settles_the_new_task) {
  check_discards(busy_executor(FILCH_POLICY_DISCARD, 2, "BC"), 'D', "ABC");
}

Test(policy, discard_oldest_settles_the_head_of_the_queue) {
  check_discards(busy_executor(FILCH_POLICY_DISCARD_OLDEST, 2, "BC"), 'B', "ACD");
}

Test(policy, discard_oldest_without_a_queue_drops_the_new_task) {
  check_discards(busy_executor(FILCH_POLICY_DISCARD_OLDEST, 0, ""), 'D', "A");
}

Test(policy, discard_oldest_passes_over_cancelled_tasks) {
  filch_executor *executor = busy_executor(FILCH_POLICY_DISCARD_OLDEST, 2, "xB");
  CHECK_OK(filch_future_cancel(probes['x'].future, false, NULL));
  submit_probes(executor, "C");
  check_discards(executor, 'B', "ACD");
}

static filch_executor *shut_down_executor(filch_policy policy) {
  filch_executor *executor = busy_executor(policy, 2, "B");
  CHECK_OK(filch_executor_shutdown(executor));
  return executor;
}

static void check_refuses_after_shutdown(filch_policy policy) {
  filch_executor *executor = shut_down_executor(policy);
  cr_assert_eq(submit_probe(executor, 'D'), FILCH_SHUT_DOWN);
  cr_assert_eq(filch_execute(executor, probe_run, &probes['E']), FILCH_SHUT_DOWN);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "AB");
  cr_assert_eq(probes['D'].cleanups, 0);
}

Test(policy, abort_refuses_after_shutdown) { check_refuses_after_shutdown(FILCH_POLICY_ABORT); }

Test(policy, caller_runs_refuses_after_shutdown) {
  check_refuses_after_shutdown(FILCH_POLICY_CALLER_RUNS);
}

Test(policy, wait_refuses_after_shutdown) { check_refuses_after_shutdown(FILCH_POLICY_WAIT); }

Test(policy, discard_settles_the_new_task_after_shutdown) {
  check_discards(shut_down_executor(FILCH_POLICY_DISCARD), 'D', "AB");
}

Test(policy, discard_oldest_keeps_the_queue_after_shutdown) {
  check_discards(shut_down_executor(FILCH_POLICY_DISCARD_OLDEST), 'D', "AB");
}

Test(policy, invocations_return_when_their_tasks_are_discarded) {
  filch_executor *executor = busy_executor(FILCH_POLICY_DISCARD, 0, "");
  filch_callable all = probe_callable('B'), any = probe_callable('C');
  CHECK_OK(filch_invoke_all(executor, &all, 1, FILCH_FOREVER, &probes['B'].future));
  cr_assert_eq(filch_invoke_any(executor, &any, 1, FILCH_FOREVER, NULL, NULL), FILCH_DISCARDED);
  finish_probes(executor);
  cr_assert_eq(probes['B'].outcome, FILCH_DISCARDED);
  cr_assert_eq(probes['C'].cleanups, 1);
}

static filch_policy look_up_policy(void *policies, const filch_task_view *task) {
  CHECK(task->call == probe_call && !task->run);
  return ((filch_policy *)policies)[(struct probe *)task->arg - probes];
}

Test(policy, a_handler_chooses_for_each_task) {
  filch_policy policies[] = {['C'] = FILCH_POLICY_ABORT,   ['D'] = FILCH_POLICY_CALLER_RUNS,
                             ['E'] = FILCH_POLICY_DISCARD, ['F'] = FILCH_POLICY_DISCARD_OLDEST,
                             ['G'] = FILCH_POLICY_WAIT,    ['H'] = FILCH_POLICY_HANDLER};
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.user = policies;
  hooks.rejected = look_up_policy;
  filch_executor_config config = config_sized(1, 1, 1);
  config.policy = FILCH_POLICY_HANDLER;
  config.wait_timeout_ns = MILLISECOND;
  config.hooks = &hooks;
  filch_executor *executor = executor_from(config);
  occupy_worker(executor, 'A');
  submit_probes(executor, "BDEF");
  for (const char *id = "CGH"; *id; id++) cr_assert_eq(submit_probe(executor, *id), FILCH_REJECTED);
  cr_assert_eq(counters_of(executor).rejected, 6);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "ADF");
  cr_assert(probes['B'].outcome == FILCH_DISCARDED && probes['E'].outcome == FILCH_DISCARDED);
}

Test(policy, wait_refuses_once_its_time_is_up) {
  filch_executor *executor = busy_executor(FILCH_POLICY_WAIT, 1, "B");
  filch_executor_config config = config_in_force(executor);
  config.wait_timeout_ns = 20 * MILLISECOND;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  int64_t began = now_ns();
  cr_assert_eq(submit_probe(executor, 'C'), FILCH_REJECTED);
  cr_assert_geq(now_ns() - began, config.wait_timeout_ns);
  cr_assert_eq(counters_of(executor).rejected, 1);
  finish_probes(executor);
}

static struct {
  filch_executor *executor;
  struct team *team;
  atomic_int status;
} waiter = {.status = -1};

static void submit_and_wait(void *unused, unsigned index) {
  (void)unused, (void)index;
  waiter.status = submit_probe(waiter.executor, 'W');
}

static void start_waiter(size_t capacity, const char *queued) {
  waiter.executor = busy_executor(FILCH_POLICY_WAIT, capacity, queued);
  waiter.team = team_start(1, submit_and_wait, NULL);
  await_asleep("team");
  cr_assert_eq(waiter.status, -1);
}

static void finish_waiter(filch_status status, const char *order) {
  AWAIT(waiter.status != -1);
  team_join(waiter.team);
  cr_assert_eq(waiter.status, status);
  cr_assert_eq(counters_of(waiter.executor).rejected, status != FILCH_OK);
  finish_probes(waiter.executor);
  cr_assert_str_eq(probe_start_order(), order);
}

Test(policy, wait_ends_when_a_task_leaves_the_queue) {
  hold_probe('B');
  start_waiter(1, "B");
  release_probe('A');
  finish_waiter(FILCH_OK, "ABW");
}

Test(policy, wait_ends_when_a_thread_is_ready_for_a_hand_off) {
  start_waiter(0, "");
  release_probe('A');
  finish_waiter(FILCH_OK, "AW");
}

Test(policy, wait_ends_when_a_queued_task_is_cancelled) {
  start_waiter(1, "B");
  CHECK_OK(filch_future_cancel(probes['B'].future, false, NULL));
  finish_waiter(FILCH_OK, "AW");
}

Test(policy, wait_ends_when_the_maximum_is_raised) {
  start_waiter(0, "");
  resize_executor(waiter.executor, 1, 2);
  finish_waiter(FILCH_OK, "AW");
}

Test(policy, wait_ends_at_shutdown) {
  start_waiter(1, "B");
  CHECK_OK(filch_executor_shutdown(waiter.executor));
  finish_waiter(FILCH_SHUT_DOWN, "AB");
}

static int wait_for_room(void *full, void **result) {
  (void)result;
  probe_run(&probes['B']);
  waiter.status = submit_probe(full, 'W');
  return 0;
}

Test(policy, wait_ends_when_the_waiting_task_is_interrupted) {
  filch_executor *full = busy_executor(FILCH_POLICY_WAIT, 0, "");
  filch_future *future = NULL;
  CHECK_OK(filch_submit(NULL, wait_for_room, full, &future));
  await_probe_start('B');
  await_asleep("filch-common");
  CHECK_OK(filch_future_cancel(future, true, NULL));
  CHECK_OK(filch_future_await_stop(future, HANG_TIME));
  cr_assert_eq(waiter.status, FILCH_INTERRUPTED);
  filch_future_release(future);
  finish_probes(full);
}

static atomic_int live_arguments, continuations;

static int write_argument(void *argument, void **result) {
  (void)result;
  return *(int *)argument = 0;
}

static void free_argument(void *argument) {
  free(argument);
  live_arguments--;
}

static int count_continuation(void *unused, filch_outcome outcome) {
  (void)unused, (void)outcome;
  continuations++;
  return 0;
}

static void check_nothing_is_left_hanging(filch_executor *executor) {
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = true;
  filch_future *futures[10];
  int accepted = 0;
  continuations = 0;
  for (size_t i = 0; i < LENGTH(futures); i++) {
    filch_callable task = {write_argument, malloc(sizeof(int)), free_argument, NULL};
    live_arguments++;
    if (filch_submit_callable(executor, &task, &futures[accepted]) == FILCH_OK) {
      CHECK_OK(filch_future_observe(&futures[accepted++], count_continuation, NULL, &options));
    } else {
      free_argument(task.arg);
    }
  }
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  cr_assert(accepted > 0 && continuations == accepted && live_arguments == 0);
  while (accepted-- > 0) {
    cr_assert_neq(filch_future_state_of(futures[accepted]), FILCH_FUTURE_PENDING);
    filch_future_release(futures[accepted]);
  }
}

Test(policy, none_leaves_a_future_a_continuation_or_an_argument_hanging) {
  for (filch_policy policy = FILCH_POLICY_ABORT; policy <= FILCH_POLICY_WAIT; policy++) {
    filch_executor_config config = config_sized(1, 1, 1);
    config.policy = policy;
    config.wait_timeout_ns = 0;
    filch_executor *executor = executor_from(config);
    occupy_worker(executor, 'A' + (int)policy);
    check_nothing_is_left_hanging(executor);
    finish_probes(executor);
  }
}
