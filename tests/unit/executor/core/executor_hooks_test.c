// When and where each hook runs, and how a request's context travels with its tasks.
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/probes.h"
#include "tests/support/threads.h"

static filch_executor *executor;

// Only one thread at a time writes it.
static char journal[256];

static void note(void *user, const char *event) {
  CHECK(user == journal);
  size_t used = strlen(journal);
  snprintf(journal + used, sizeof journal - used, "%s%s", used ? ", " : "", event);
}

static void note_task(void *user, const char *event, const filch_task_view *task, int error) {
  char text[32];
  snprintf(text, sizeof text, "%s %s %c %d", event, task->run == probe_run ? "run" : "call",
           (char)((struct probe *)task->arg - probes), error);
  note(user, text);
}

static void on_start(void *user) { note(user, own_thread_name()); }

static void on_exit_thread(void *user) { note(user, "exit"); }

static void on_before(void *user, const filch_task_view *task) {
  note_task(user, "before", task, 0);
}

static void on_after(void *user, const filch_task_view *task, int error) {
  static uint64_t earlier;
  const filch_future *future = ((struct probe *)task->arg)->future;
  CHECK(!future || filch_future_state_of(future) != FILCH_FUTURE_PENDING);
  CHECK(counters_of(executor).completed == earlier++);
  note_task(user, "after", task, error);
}

static void on_error(void *user, const filch_task_view *task, int error) {
  note_task(user, "error", task, error);
}

static void on_terminated(void *user) {
  CHECK(filch_executor_state_of(executor) == FILCH_EXECUTOR_TIDYING);
  CHECK(counters_of(executor).threads == 0);
  note(user, strcmp(own_thread_name(), "worker-1") == 0 ? "end on worker" : "end on caller");
}

static void start_with_journal(size_t capacity) {
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.user = journal;
  hooks.thread_start = on_start;
  hooks.thread_exit = on_exit_thread;
  hooks.before = on_before;
  hooks.after = on_after;
  hooks.error = on_error;
  hooks.terminated = on_terminated;
  filch_executor_config config = config_sized(1, 1, capacity);
  config.policy = FILCH_POLICY_CALLER_RUNS;
  config.hooks = &hooks;
  executor = executor_from(config);
}

// The worker is still busy when shutdown returns, so that it is the last to leave.
static void check_journal(uint64_t completed, const char *expected) {
  CHECK_OK(filch_executor_shutdown(executor));
  release_all_probes();
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  cr_assert_eq(counters_of(executor).completed, completed);
  finish_probes(executor);
  cr_assert_str_eq(journal, expected);
}

Test(hooks, they_surround_each_task_and_each_thread_and_termination_comes_last) {
  start_with_journal(1);
  hold_probe('A');
  CHECK_OK(filch_execute(executor, probe_run, &probes['A']));
  submit_probes(executor, "B");
  check_journal(2,
                "worker-1, before run A 0, after run A 0, before call B 0, after call B 0, exit, "
                "end on worker");
}

Test(hooks, without_workers_terminated_runs_on_the_caller_of_shutdown) {
  start_with_journal(1);
  check_journal(0, "end on caller");
}

Test(hooks, an_error_reaches_the_hook_and_the_counter_and_the_worker_lives) {
  start_with_journal(1);
  probes['A'].error = 7;
  occupy_worker(executor, 'A');
  hold_probe('B');
  submit_probes(executor, "B");
  release_probe('A');
  await_probe_start('B');
  cr_assert_eq(counters_of(executor).failed, 1);
  check_journal(2,
                "worker-1, before call A 0, error call A 7, after call A 7, before call B 0, "
                "after call B 0, exit, end on worker");
}

Test(hooks, before_and_after_skip_tasks_that_are_cancelled_or_run_by_the_caller) {
  start_with_journal(1);
  occupy_worker(executor, 'A');
  probes['C'].error = 3;
  submit_probes(executor, "BC");
  CHECK_OK(filch_future_cancel(probes['B'].future, false, NULL));
  check_journal(1,
                "worker-1, before call A 0, error call C 3, after call A 0, exit, end on worker");
}

// A request's context is an id. Each capture is a copy on the heap.
static _Thread_local intptr_t request;
static atomic_int captures, releases, checks;

static void *capture(void *user) {
  (void)user;
  intptr_t *context = malloc(sizeof *context);
  CHECK(context != NULL);
  *context = request;
  captures++;
  return context;
}

static void *enter(void *user, void *context) {
  (void)user;
  intptr_t previous = request;
  request = *(intptr_t *)context;
  return (void *)previous;
}

static void leave(void *user, void *previous) {
  (void)user;
  request = (intptr_t)previous;
}

static void release(void *user, void *context) {
  (void)user;
  free(context);
  releases++;
}

static void check_no_request(void *user) {
  (void)user;
  CHECK(request == 0);
}

static void start_with_context(filch_policy policy, size_t capacity) {
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.capture = capture;
  hooks.enter = enter;
  hooks.leave = leave;
  hooks.release = release;
  hooks.thread_exit = check_no_request;
  filch_executor_config config = config_sized(1, 1, capacity);
  config.policy = policy;
  config.hooks = &hooks;
  executor = executor_from(config);
}

static void finish_with_context(int tasks, int ran) {
  finish_probes(executor);
  cr_assert_eq(captures, tasks);
  cr_assert_eq(releases, tasks);
  cr_assert_eq(checks, ran);
}

static void expect_request(void *id) {
  CHECK(request == (intptr_t)id);
  checks++;
}

static int expect_request_call(void *id, void **result) {
  (void)result;
  expect_request(id);
  return 0;
}

static void submit_for_own_request(void *unused, unsigned index) {
  (void)unused;
  request = index + 1;
  for (int i = 0; i < 500; i++) {
    CHECK_OK(filch_execute(executor, expect_request, (void *)request));
    CHECK_OK(filch_submit(executor, expect_request_call, (void *)request, NULL));
    CHECK(request == index + 1);
  }
}

Test(hooks, each_task_sees_its_submitters_context_on_a_worker_or_on_the_caller) {
  start_with_context(FILCH_POLICY_CALLER_RUNS, 16);
  occupy_worker(executor, 'A');
  struct team *submitters = team_start(2, submit_for_own_request, NULL);
  AWAIT(counters_of(executor).rejected > 0);
  release_probe('A');
  team_join(submitters);
  finish_with_context(2001, 2000);
}

static void run_child_for_another_request(void *unused) {
  (void)unused;
  filch_future *child = NULL;
  request = 2;
  CHECK_OK(filch_submit(executor, expect_request_call, (void *)2, &child));
  request = 1;
  CHECK_OK(filch_future_get(child, FILCH_FOREVER, NULL));
  filch_future_release(child);
  expect_request((void *)1);
}

Test(hooks, a_nested_task_puts_back_the_context_of_the_outer_one) {
  start_with_context(FILCH_POLICY_ABORT, 1);
  CHECK_OK(filch_execute(executor, run_child_for_another_request, NULL));
  AWAIT(checks == 2);
  finish_with_context(2, 2);
}

Test(hooks, a_task_that_never_runs_releases_its_context) {
  start_with_context(FILCH_POLICY_DISCARD_OLDEST, 1);
  occupy_worker(executor, 'A');
  CHECK_OK(filch_execute(executor, expect_request, NULL));
  submit_probes(executor, "B");
  cr_assert_eq(releases, 1, "discarded");
  CHECK_OK(filch_future_cancel(probes['B'].future, false, NULL));
  cr_assert_eq(releases, 2, "cancelled");
  CHECK_OK(filch_execute(executor, expect_request, NULL));
  filch_executor_config config = config_in_force(executor);
  config.policy = FILCH_POLICY_ABORT;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  cr_assert_eq(filch_execute(executor, expect_request, NULL), FILCH_REJECTED);
  cr_assert_eq(releases, 3, "refused");
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  cr_assert_eq(releases, 4, "dropped at shutdown");
  finish_with_context(5, 0);
}
