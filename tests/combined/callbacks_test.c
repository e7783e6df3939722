// Callbacks and cleanups do not run under a waiter's locks, and may themselves wait.
#include <criterion/criterion.h>

#include "tests/combined/callers.h"
#include "tests/combined/pieces.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct latch counted = {1};

static void count_under_lock(void *unused, filch_outcome outcome) {
  (void)unused, (void)outcome;
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
  latch_arrive(&counted);
}

static void get_watched(filch_executor *where, void (*on_completion)(void *, filch_outcome)) {
  filch_watch watch = FILCH_WATCH_INIT;
  watch.on_completion = on_completion;
  filch_future *future = NULL;
  CHECK_OK(filch_submit_watched(where, &(filch_callable){.fn = succeed}, &watch, &future));
  consume(future);
}

static int query(void *unused) {
  (void)unused;
  get_watched(NULL, count_under_lock);
  return 0;
}

static void wait_for_a_group_under_lock(void *unused) {
  filch_group *group = group_on(NULL);
  pthread_mutex_lock(&lock);
  CHECK_OK(filch_group_spawn(group, query, unused));
  CHECK_OK(filch_group_destroy(group));
  pthread_mutex_unlock(&lock);
}

Test(locks, one_may_be_held_across_a_group_wait_though_a_callback_takes_it) {
  setenv("FILCH_PARALLELISM", "1", true);
  run_as_task(NULL, wait_for_a_group_under_lock, NULL);
  latch_wait(&counted);
}

static filch_executor *executor;
static pthread_t waiters_thread;

static void be_held(void *unused) {
  (void)unused;
  CHECK(!pthread_equal(pthread_self(), waiters_thread));
  probe_run(&probes['A']);
}

static void be_held_as_watch(void *unused, filch_outcome outcome) {
  (void)outcome;
  be_held(unused);
}

static int be_held_as_stage(void *unused, void *value, void **result) {
  (void)value, (void)result;
  be_held(unused);
  return 0;
}

static void get_with_a_watch(void *unused) {
  (void)unused;
  waiters_thread = pthread_self();
  get_watched(executor, be_held_as_watch);
}

static void get_with_a_side_stage(void *unused) {
  waiters_thread = pthread_self();
  filch_future *future = future_of_task(executor, succeed, unused);
  filch_future *side = filch_future_retain(future);
  CHECK_OK(filch_future_then(&side, be_held_as_stage, unused, &inline_plain));
  filch_future_release(side);
  consume(future);
}

static void get_with_a_cleanup(void *unused) {
  (void)unused;
  waiters_thread = pthread_self();
  filch_future *future = NULL;
  filch_callable callable = {.fn = succeed, .cleanup = be_held};
  CHECK_OK(filch_submit_callable(executor, &callable, &future));
  consume(future);
}

static void check_runs_elsewhere_and_before_destroy_returns(void (*get)(void *)) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  hold_probe('A');
  run_as_task(executor, get, NULL);
  await_probe_start('A');
  struct call destroyer = {.fn = destroy_executor, .arg = executor};
  start_thread(&destroyer);
  cr_expect_not(has_returned_at_rest(&destroyer), "destroy did not wait");
  release_probe('A');
  finish_thread(&destroyer);
}

Test(run_in_place, its_watch_runs_on_another_thread_and_destroy_waits_for_that) {
  check_runs_elsewhere_and_before_destroy_returns(get_with_a_watch);
}

Test(run_in_place, a_stage_that_the_waiter_does_not_need_runs_on_another_thread_likewise) {
  check_runs_elsewhere_and_before_destroy_returns(get_with_a_side_stage);
}

Test(run_in_place, its_cleanup_runs_on_another_thread_and_destroy_waits_for_that) {
  check_runs_elsewhere_and_before_destroy_returns(get_with_a_cleanup);
}

static void complete_with_one(void *pending) { pending_complete(*(struct pending *)pending, 1); }

static int have_a_piece_get_a_new_stage(void *kind, void *value, void **result) {
  (void)value, (void)result;
  filch_stage_options on_common = run_on(NULL);
  filch_future *chain = future_of_number(1);
  CHECK_OK(filch_future_then(&chain, add_one, NULL, &on_common));
  run_on_thief(*(enum piece_kind *)kind, NULL, consume, chain);
  return 0;
}

static void check_stage_is_let_go_by(enum piece_kind kind) {
  struct pending source = pending_create();
  CHECK_OK(filch_future_then(&source.future, have_a_piece_get_a_new_stage, &kind, &inline_plain));
  run_on_thread(complete_with_one, &source);
  cr_assert_eq(status_of(source.future), FILCH_OK);
  pending_release(source);
}

Test(inline_stage, its_group_wait_starts_a_stage_that_it_has_added) {
  check_stage_is_let_go_by(GROUP);
}

Test(inline_stage, its_join_starts_a_stage_that_it_has_added) { check_stage_is_let_go_by(JOIN); }

Test(inline_stage, every_other_kind_of_split_starts_a_stage_that_it_has_added) {
  FOR_EACH_PIECE_KIND(kind) {
    if (kind != GROUP && kind != JOIN) check_stage_is_let_go_by(kind);
  }
}

static int add_one_to_sibling(void *sibling, void *value, void **result) {
  CHECK_OK(filch_future_get(*(filch_future **)sibling, FILCH_FOREVER, &value));
  return add_one(NULL, value, result);
}

static void check_may_wait_for_a_later_sibling(filch_stage_options siblings_options) {
  struct pending source = pending_create();
  filch_future *first = filch_future_retain(source.future);
  filch_future *second = filch_future_retain(source.future);
  CHECK_OK(filch_future_then(&first, add_one_to_sibling, &second, &run_inline));
  CHECK_OK(filch_future_then(&second, add_one, NULL, &siblings_options));
  run_on_thread(complete_with_one, &source);
  cr_assert_eq(number_in(first), 3);
  filch_future_release(first);
  filch_future_release(second);
  pending_release(source);
}

Test(inline_stage, it_may_wait_for_a_later_inline_sibling) {
  check_may_wait_for_a_later_sibling(run_inline);
}

Test(inline_stage, it_may_wait_for_a_later_sibling_on_an_executor) {
  check_may_wait_for_a_later_sibling(run_on(NULL));
}

static struct latch first_sibling_ended = {1};

static int get_in_stage(void *future, void *value, void **result) {
  (void)value, (void)result;
  CHECK_OK(filch_future_get(future, FILCH_FOREVER, NULL));
  return 0;
}

static int answer_and_be_held(void *answer, void *value, void **result) {
  (void)value, (void)result;
  complete_with_one(answer);
  probe_run(&probes['A']);
  return 0;
}

static int get_and_say_so(void *future, void *value, void **result) {
  get_in_stage(future, value, result);
  latch_arrive(&first_sibling_ended);
  return 0;
}

static void add_sibling(filch_future *source, int (*fn)(void *, void *, void **), void *arg) {
  filch_future *stage = filch_future_retain(source);
  CHECK_OK(filch_future_then(&stage, fn, arg, &inline_plain));
  filch_future_release(stage);
}

Test(inline_stage, completing_a_promise_waits_for_siblings_that_went_to_another_thread) {
  struct pending source = pending_create(), answer = pending_create();
  add_sibling(source.future, get_and_say_so, answer.future);
  add_sibling(source.future, answer_and_be_held, &answer);
  hold_probe('A');
  struct call completer = {.fn = complete_with_one, .arg = &source};
  start_thread(&completer);
  latch_wait(&first_sibling_ended);
  cr_expect_not(has_returned_at_rest(&completer), "it returned while a sibling was running");
  release_probe('A');
  finish_thread(&completer);
  pending_release(source);
  pending_release(answer);
}

// More than a pool has spares by default.
enum { SIBLINGS = FILCH_DEFAULT_MAX_SPARES + 44 };

static struct latch siblings_started = {SIBLINGS};

static int say_so_and_get(void *future, void *value, void **result) {
  latch_arrive(&siblings_started);
  return get_in_stage(future, value, result);
}

static int accept_failure(void *unused, filch_outcome failure, void **result) {
  (void)failure;
  return succeed(unused, result);
}

Test(inline_stage, hundreds_that_wait_leave_a_thread_for_the_stage_of_a_timeout) {
  struct pending source = pending_create(), never = pending_create();
  filch_future *expired = filch_future_retain(never.future);
  CHECK_OK(filch_future_recover(&expired, accept_failure, NULL, &inline_plain));
  for (int i = 0; i < SIBLINGS; i++) add_sibling(source.future, say_so_and_get, expired);
  struct call completer = {.fn = complete_with_one, .arg = &source};
  start_thread(&completer);
  latch_wait(&siblings_started);
  CHECK_OK(filch_future_timeout(never.future, MILLISECOND));
  finish_thread(&completer);
  consume(expired);
  pending_release(source);
  pending_release(never);
}

// Two tasks are dropped by one call, and each waits for the other from a stage or its cleanup.

static struct dropped {
  filch_future *future;
  filch_status others_status;
} dropped[2];

static struct latch both_saw = {2};

static void get_the_other(void *arg) {
  struct dropped *self = arg, *other = &dropped[self == &dropped[0]];
  self->others_status = filch_future_get(other->future, FILCH_FOREVER, NULL);
  latch_arrive(&both_saw);
}

static int get_the_other_in_stage(void *self, filch_outcome outcome) {
  (void)outcome;
  get_the_other(self);
  return 0;
}

static void shut_down_now(void *unused) {
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, unused));
}

static void shut_down(void *unused) {
  (void)unused;
  CHECK_OK(filch_executor_shutdown(executor));
}

enum waiting_in { STAGE, CLEANUP };
enum task_state { QUEUED, SCHEDULED };

static void add_task(struct dropped *task, enum task_state state, enum waiting_in where) {
  filch_callable callable = {succeed, task, where == CLEANUP ? get_the_other : NULL, NULL};
  CHECK_OK(state == QUEUED ? filch_submit_callable(executor, &callable, &task->future)
                           : filch_schedule(executor, &callable, HOUR, &task->future));
  if (where == CLEANUP) return;
  filch_future *stage = filch_future_retain(task->future);
  CHECK_OK(filch_future_observe(&stage, get_the_other_in_stage, task, &inline_plain));
  filch_future_release(stage);
}

static void check_both_are_dropped(void (*stop)(void *), enum waiting_in where,
                                   enum task_state first, enum task_state second) {
  filch_executor_config config = config_sized(1, 1, FILCH_UNBOUNDED);
  config.cancel_delayed_on_shutdown = true;
  executor = executor_from(config);
  occupy_worker(executor, 'A');
  add_task(&dropped[0], first, where);
  add_task(&dropped[1], second, where);
  run_on_thread(stop, NULL);
  latch_wait(&both_saw);
  finish_probes(executor);
  for (int i = 0; i < 2; i++) {
    cr_expect_eq(dropped[!i].others_status, stop == shut_down ? FILCH_CANCELLED : FILCH_SHUT_DOWN);
    filch_future_release(dropped[i].future);
  }
}

Test(dropped_together, an_inline_stage_may_wait_for_the_next_task_that_shutdown_now_drops) {
  check_both_are_dropped(shut_down_now, STAGE, QUEUED, QUEUED);
}

Test(dropped_together, a_cleanup_may_wait_for_the_next_task_that_shutdown_now_drops) {
  check_both_are_dropped(shut_down_now, CLEANUP, QUEUED, QUEUED);
}

Test(dropped_together, an_inline_stage_may_wait_for_a_scheduled_task_that_shutdown_now_drops) {
  check_both_are_dropped(shut_down_now, STAGE, QUEUED, SCHEDULED);
}

Test(dropped_together, an_inline_stage_may_wait_for_another_task_that_shutdown_cancels) {
  check_both_are_dropped(shut_down, STAGE, SCHEDULED, SCHEDULED);
}

Test(dropped_together, a_cleanup_may_wait_for_another_task_that_shutdown_cancels) {
  check_both_are_dropped(shut_down, CLEANUP, SCHEDULED, SCHEDULED);
}
