// Under FILCH_POLICY_WAIT, a wait for room ends when it is hopeless or no longer wanted.
#include <criterion/criterion.h>

#include "tests/combined/callers.h"
#include "tests/combined/pieces.h"

static filch_executor *executor;

static void start_waiting_executor(unsigned threads, size_t capacity) {
  executor = executor_with_policy(threads, capacity, FILCH_POLICY_WAIT);
}

static void finish(void) { finish_probes(executor); }

TestSuite(room, .fini = finish);

static void execute_one(void *status) {
  *(filch_status *)status = filch_execute(executor, do_nothing, NULL);
}

static void overfill(void *status) {
  CHECK_OK(filch_execute(executor, do_nothing, NULL));
  execute_one(status);
}

Test(room, the_only_worker_is_told_that_its_own_queue_will_never_have_room) {
  start_waiting_executor(1, 1);
  filch_status status = FILCH_OK;
  run_as_task(executor, overfill, &status);
  cr_assert_eq(status, FILCH_WOULD_DEADLOCK);
}

Test(room, the_only_worker_is_told_that_nobody_will_take_its_hand_off) {
  start_waiting_executor(1, 0);
  filch_status status = FILCH_OK;
  run_as_task(executor, execute_one, &status);
  cr_assert_eq(status, FILCH_WOULD_DEADLOCK);
}

static struct latch queue_is_full = {1};

static void execute_once_full(void *status) {
  latch_wait(&queue_is_full);
  execute_one(status);
}

Test(room, when_every_worker_waits_for_it_one_at_least_is_told) {
  enum { WORKERS = 3 };
  start_waiting_executor(WORKERS, 1);
  filch_status statuses[WORKERS];
  struct call tasks[WORKERS];
  for (int i = 0; i < WORKERS; i++) {
    tasks[i] = (struct call){.fn = execute_once_full, .arg = &statuses[i]};
    start_task(&tasks[i], executor);
  }
  submit_probes(executor, "A");
  latch_arrive(&queue_is_full);
  int told = 0;
  for (int i = 0; i < WORKERS; i++) {
    finish_task(&tasks[i]);
    cr_assert(statuses[i] == FILCH_OK || statuses[i] == FILCH_WOULD_DEADLOCK);
    told += statuses[i] == FILCH_WOULD_DEADLOCK;
  }
  cr_assert_geq(told, 1);
}

Test(room, a_worker_waits_for_it_while_another_may_yet_make_some) {
  start_waiting_executor(2, 1);
  occupy_worker(executor, 'A');
  filch_status status = FILCH_INVALID;
  struct call task = {.fn = overfill, .arg = &status};
  start_task(&task, executor);
  AWAIT(counters_of(executor).queued == 1);
  cr_assert_not(has_returned_at_rest(&task));
  release_probe('A');
  finish_task(&task);
  cr_assert_eq(status, FILCH_OK);
}

static void execute_in_each_kind_of_piece(void *pool) {
  CHECK_OK(filch_execute(executor, do_nothing, NULL));
  FOR_EACH_PIECE_KIND(kind) {
    filch_status status = FILCH_OK;
    run_on_thief(kind, pool, execute_one, &status);
    CHECK(status == FILCH_WOULD_DEADLOCK);
  }
}

Test(room, a_piece_on_another_pool_is_told_if_the_only_worker_waits_for_that_piece) {
  start_waiting_executor(1, 1);
  filch_pool *pool = pool_of(1);
  run_as_task(executor, execute_in_each_kind_of_piece, pool);
  CHECK_OK(filch_pool_destroy(pool));
}

static struct pending source;

static filch_future *add_stage_to_source(int id) {
  filch_stage_options on_executor = run_on(executor);
  return probe_after(source.future, id, &on_executor);
}

static void fill_and_settle(void *unused) {
  (void)unused;
  submit_probes(executor, "A");
  pending_complete(source, 0);
}

Test(room, a_stage_that_could_never_find_it_is_queued_anyway) {
  start_waiting_executor(1, 1);
  source = pending_create();
  add_stage_to_source('B');
  add_stage_to_source('C');
  run_as_task(executor, fill_and_settle, NULL);
  cr_assert_eq(status_of(probes['C'].future), FILCH_OK);
  cr_assert_str_eq(probe_start_order(), "ABC");
  pending_release(source);
}

static struct call settler;

static void settle(void *unused) {
  (void)unused;
  pending_complete(source, 0);
}

static void settle_once_timed_out(void *unused) {
  CHECK_OK(filch_future_timeout(settler.future, 0));
  CHECK(filch_sleep(HANG_TIME) == FILCH_INTERRUPTED);
  settle(unused);
}

static void check_stage_outlasts_flag(void (*fn)(void *)) {
  start_waiting_executor(1, 1);
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  source = pending_create();
  filch_future *stage = add_stage_to_source('C');
  filch_executor *settlers = executor_sized(1, 1, FILCH_UNBOUNDED);
  settler.fn = fn;
  start_task(&settler, settlers);
  CHECK_OK(status_of(source.future));
  await_asleep(WORKER_NAME);
  filch_future_cancel(settler.future, true, NULL);
  await_asleep(WORKER_NAME);
  release_probe('A');
  cr_expect_eq(status_of(stage), FILCH_OK);
  finish_task(&settler);
  destroy_executor(settlers);
  pending_release(source);
}

Test(room, a_stage_is_not_lost_because_its_settler_has_timed_out) {
  check_stage_outlasts_flag(settle_once_timed_out);
}

Test(room, a_stage_is_not_lost_when_its_settler_is_cancelled_during_the_wait) {
  check_stage_outlasts_flag(settle);
}

static void invoke_all_briefly(void *unused) {
  (void)unused;
  filch_callable tasks[] = {probe_callable('A'), probe_callable('B')};
  filch_future *futures[LENGTH(tasks)];
  CHECK_OK(filch_invoke_all(executor, tasks, LENGTH(tasks), 20 * MILLISECOND, futures));
  probes['A'].future = futures[0];
  probes['B'].future = futures[1];
}

Test(room, the_timeout_of_invoke_all_ends_the_wait) {
  start_waiting_executor(1, 0);
  hold_probe('A');
  run_on_thread(invoke_all_briefly, NULL);
  cr_assert_eq(status_of(probes['A'].future), FILCH_CANCELLED);
  cr_assert_eq(status_of(probes['B'].future), FILCH_CANCELLED);
  cr_assert_eq(probes['B'].runs, 0);
}

static void invoke_any_briefly(void *status) {
  filch_callable tasks[] = {probe_callable('A'), probe_callable('B')};
  *(filch_status *)status =
      filch_invoke_any(executor, tasks, LENGTH(tasks), 20 * MILLISECOND, NULL, NULL);
}

Test(room, the_timeout_of_invoke_any_ends_the_wait) {
  start_waiting_executor(1, 0);
  hold_probe('A');
  filch_status status = FILCH_OK;
  run_on_thread(invoke_any_briefly, &status);
  cr_assert_eq(status, FILCH_TIMED_OUT);
  cr_assert_eq(probes['B'].runs, 0);
  AWAIT(probes['B'].cleanups == 1);
}

static void invoke_any_untimed(void *result) {
  filch_callable tasks[] = {probe_callable('B'), probe_callable('C')};
  CHECK_OK(filch_invoke_any(executor, tasks, LENGTH(tasks), FILCH_FOREVER, result, NULL));
}

Test(room, the_winner_of_invoke_any_ends_the_wait) {
  start_waiting_executor(2, 0);
  occupy_worker(executor, 'A');
  hold_probe('B');
  void *winner = NULL;
  struct call invoker = {.fn = invoke_any_untimed, .arg = &winner};
  start_thread(&invoker);
  await_probe_start('B');
  await_asleep("team");
  resize_executor(executor, 1, 1);  // so the winner's thread retires, and makes no room
  await_asleep("team");
  release_probe('B');
  finish_thread(&invoker);
  cr_assert_eq(winner, &probes['B']);
  cr_assert_eq(probes['C'].runs, 0);
  AWAIT(probes['C'].cleanups == 1);
}

static struct latch timed_out = {1};

static void submit_with_a_short_watch(void *unused) {
  (void)unused;
  filch_watch watch = FILCH_WATCH_INIT;
  watch.timeout_ns = 20 * MILLISECOND;
  watch.user = &timed_out;
  watch.on_timeout = latch_arrive;
  filch_callable callable = probe_callable('B');
  CHECK_OK(filch_submit_watched(executor, &callable, &watch, &probes['B'].future));
}

static void check_watched_task_expires(void) {
  occupy_worker(executor, 'A');
  run_on_thread(submit_with_a_short_watch, NULL);
  cr_assert_eq(status_of(probes['B'].future), FILCH_EXPIRED);
  latch_wait(&timed_out);
  CHECK_OK(filch_future_await_stop(probes['B'].future, HANG_TIME));
}

Test(room, the_timeout_of_a_watch_ends_the_wait_and_expires_the_task) {
  start_waiting_executor(1, 0);
  check_watched_task_expires();
  cr_assert_eq(probes['B'].runs, 0);
}

Test(room, the_timeout_of_a_watch_raises_the_flag_of_a_task_that_the_caller_runs) {
  executor = executor_with_policy(1, 0, FILCH_POLICY_CALLER_RUNS);
  probes['B'].sleeps = true;
  check_watched_task_expires();
}
