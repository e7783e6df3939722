// The hook `dropped` hears once of each accepted task that the executor will never run.
#include <criterion/criterion.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>

#include "tests/support/futures.h"
#include "tests/support/threads.h"

static struct drop {
  atomic_uint count;
  filch_task_view view;
  filch_status reason;
} drops[LENGTH(probes)];

static atomic_uint total;

static void note_drop(void *user, const filch_task_view *task, filch_status reason) {
  CHECK(user == drops);
  struct drop *drop = &drops[(struct probe *)task->arg - probes];
  drop->view = *task;
  drop->reason = reason;
  drop->count++;
  total++;
}

static filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
static filch_executor *executor;

static void set_hooks(void) {
  hooks.user = drops;
  hooks.dropped = note_drop;
}

TestSuite(dropped_hook, .init = set_hooks);

// Its one worker is busy.
static void start_with(const filch_executor_hooks *with, filch_policy policy, size_t capacity) {
  filch_executor_config config = config_sized(1, 1, capacity);
  config.policy = policy;
  config.hooks = with;
  executor = executor_from(config);
  occupy_worker(executor, 'A');
}

static void execute_probe(int id) { CHECK_OK(filch_execute(executor, probe_run, &probes[id])); }

// Capital letters stand for tasks with futures, and small ones for those from filch_execute.
static void finish_having_dropped(const char *ids, filch_status reason) {
  finish_probes(executor);
  cr_assert_eq(total, strlen(ids), "%u drops were reported", total);
  for (; *ids; ids++) {
    int id = (unsigned char)*ids;
    const struct drop *drop = &drops[id];
    cr_assert_eq(drop->count, 1, "task %c", id);
    cr_assert_eq(drop->reason, reason, "task %c", id);
    cr_assert_eq(probes[id].runs, 0, "task %c", id);
    cr_assert(drop->view.run == (id >= 'a' ? probe_run : NULL), "task %c", id);
    cr_assert(drop->view.call == (id >= 'a' ? NULL : probe_call), "task %c", id);
  }
}

static void submit_beyond_one(void) {
  execute_probe('b');
  submit_probes(executor, "C");
  execute_probe('d');
}

Test(dropped_hook, discard_reports_each_new_task) {
  start_with(&hooks, FILCH_POLICY_DISCARD, 1);
  submit_beyond_one();
  finish_having_dropped("Cd", FILCH_DISCARDED);
}

Test(dropped_hook, discard_oldest_reports_each_displaced_task) {
  start_with(&hooks, FILCH_POLICY_DISCARD_OLDEST, 1);
  submit_beyond_one();
  finish_having_dropped("bC", FILCH_DISCARDED);
}

Test(dropped_hook, discard_oldest_reports_the_new_task_if_there_is_no_queue) {
  start_with(&hooks, FILCH_POLICY_DISCARD_OLDEST, 0);
  submit_beyond_one();
  finish_having_dropped("bCd", FILCH_DISCARDED);
}

static void *capture_nothing(void *user) { return user; }

Test(dropped_hook, a_task_that_carries_a_context_is_reported_once_and_as_it_was_given) {
  hooks.capture = capture_nothing;
  start_with(&hooks, FILCH_POLICY_DISCARD_OLDEST, 1);
  submit_beyond_one();
  finish_having_dropped("bC", FILCH_DISCARDED);
}

static void check_discards_after_shutdown(filch_policy policy) {
  start_with(&hooks, policy, 4);
  execute_probe('q');
  CHECK_OK(filch_executor_shutdown(executor));
  submit_beyond_one();
  finish_having_dropped("bCd", FILCH_DISCARDED);
}

Test(dropped_hook, discard_reports_tasks_that_come_after_shutdown) {
  check_discards_after_shutdown(FILCH_POLICY_DISCARD);
}

Test(dropped_hook, discard_oldest_reports_tasks_that_come_after_shutdown) {
  check_discards_after_shutdown(FILCH_POLICY_DISCARD_OLDEST);
}

static void schedule_probe(int id) {
  filch_callable callable = probe_callable(id);
  CHECK_OK(filch_schedule(executor, &callable, HOUR, &probes[id].future));
}

Test(dropped_hook, shutdown_now_reports_queued_and_scheduled_tasks_once) {
  start_with(&hooks, FILCH_POLICY_ABORT, FILCH_UNBOUNDED);
  submit_beyond_one();
  schedule_probe('S');
  for (int i = 0; i < 2; i++) CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  finish_having_dropped("bCdS", FILCH_SHUT_DOWN);
}

Test(dropped_hook, a_cancelled_task_is_not_reported_even_by_a_later_shutdown_now) {
  start_with(&hooks, FILCH_POLICY_ABORT, FILCH_UNBOUNDED);
  submit_beyond_one();
  schedule_probe('S');
  CHECK_OK(filch_future_cancel(probes['C'].future, true, NULL));
  CHECK_OK(filch_future_cancel(probes['S'].future, true, NULL));
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  finish_having_dropped("bd", FILCH_SHUT_DOWN);
}

Test(dropped_hook, a_refused_task_is_not_reported) {
  start_with(&hooks, FILCH_POLICY_ABORT, 0);
  cr_assert_eq(filch_execute(executor, probe_run, &probes['b']), FILCH_REJECTED);
  cr_assert_eq(submit_probe(executor, 'C'), FILCH_REJECTED);
  CHECK_OK(filch_executor_shutdown(executor));
  cr_assert_eq(submit_probe(executor, 'D'), FILCH_SHUT_DOWN);
  finish_having_dropped("", FILCH_OK);
}

// A shutdown comes when a worker has taken a periodic task's turn, and has not yet called it.

static struct latch turn_taken = {1}, turn_may_go_on = {1};
static pthread_t shutdowns_thread;

static void hold_turn(void *user, const filch_task_view *task) {
  (void)user, (void)task;
  latch_arrive(&turn_taken);
  latch_wait(&turn_may_go_on);
}

static void let_turn_go_on(void) {
  if (!latch_is_open(&turn_may_go_on)) latch_arrive(&turn_may_go_on);
}

// If the shutdown makes the report, the worker gets every chance to clean up first.
static void note_drop_slowly(void *user, const filch_task_view *task, filch_status reason) {
  if (pthread_equal(pthread_self(), shutdowns_thread)) {
    let_turn_go_on();
    await_asleep(WORKER_NAME);
  }
  note_drop(user, task, reason);
}

static int run_turn(void *probe, uint64_t missed) {
  (void)missed;
  probe_run(probe);
  return 0;
}

static atomic_uint reports_before_cleanup;

static void clean_up_series(void *probe) {
  reports_before_cleanup = total;
  ((struct probe *)probe)->cleanups++;
}

Test(dropped_hook, a_periodic_task_that_races_a_shutdown_is_reported_once_before_its_cleanup) {
  shutdowns_thread = pthread_self();
  hooks.before = hold_turn;
  hooks.dropped = note_drop_slowly;
  filch_executor_config config = config_sized(1, 1, FILCH_UNBOUNDED);
  config.hooks = &hooks;
  executor = executor_from(config);
  filch_periodic series = FILCH_PERIODIC_INIT;
  series.fn = run_turn;
  series.arg = &probes['P'];
  series.cleanup = clean_up_series;
  series.period_ns = HOUR;
  CHECK_OK(filch_schedule_periodic(executor, &series, NULL));
  latch_wait(&turn_taken);
  CHECK_OK(filch_executor_shutdown(executor));
  let_turn_go_on();
  CHECK_OK(filch_executor_destroy(executor));
  cr_assert_eq(probes['P'].cleanups, 1);
  cr_assert_eq(reports_before_cleanup, 1);
  cr_assert_eq(drops['P'].count, 1);
  cr_assert_eq(drops['P'].reason, FILCH_CANCELLED);
}

static atomic_uint tasks_begun;

static void count_task(void *user, const filch_task_view *task) {
  (void)user, (void)task;
  tasks_begun++;
}

Test(dropped_hook, hooks_of_the_size_before_it_work_and_are_not_read_beyond_that) {
  hooks.size = offsetof(filch_executor_hooks, dropped);
  hooks.before = count_task;
  start_with(&hooks, FILCH_POLICY_DISCARD, 1);
  submit_beyond_one();
  finish_having_dropped("", FILCH_OK);
  cr_assert_eq(tasks_begun, 2);
}
