// Every piece of a task sees that task's flag and group, on whichever thread and pool it runs.
#include <criterion/criterion.h>

#include "tests/combined/callers.h"
#include "tests/combined/float_mode.h"
#include "tests/combined/pieces.h"

static filch_executor *executor;
static filch_pool *other_pool;
static struct call task;

static void start_executor(void) {
  executor = executor_sized(2, 2, FILCH_UNBOUNDED);
  CHECK(filch_executor_prestart(executor, 2) == 2);
}

static void set_up(void) {
  start_executor();
  other_pool = pool_of(1);
}

static void tear_down(void) {
  finish_probes(executor);
  CHECK_OK(filch_pool_destroy(other_pool));
}

TestSuite(context, .init = set_up, .fini = tear_down);

static void cancel_task(void) { CHECK_OK(filch_future_cancel(task.future, true, NULL)); }

static void time_task_out(void) { CHECK_OK(filch_future_timeout(task.future, 0)); }

static void stop_executor(void) { CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL)); }

static void sleep_until_interrupted(void *started) {
  CHECK(!filch_is_interrupted());
  latch_meet(started);
  CHECK(filch_sleep(HANG_TIME / 2) == FILCH_INTERRUPTED);
  CHECK(filch_is_interrupted());
}

enum { SLEEPERS = 4 };

static struct latch all_started = {SLEEPERS + 1};
static atomic_int woken;

static int sleep_and_count(void *unused) {
  (void)unused;
  sleep_until_interrupted(&all_started);
  woken++;
  return 0;
}

static void sleep_in_each_iteration(size_t begin, size_t end, void *unused) {
  for (; begin < end; begin++) sleep_and_count(unused);
}

static void sleep_in_a_loop(void *unused) {
  filch_for(NULL, 0, SLEEPERS, sleep_in_each_iteration, unused);
}

static void sleep_in_a_group(void *unused) {
  filch_group *group = group_on(NULL);
  for (int i = 0; i < SLEEPERS; i++) CHECK_OK(filch_group_spawn(group, sleep_and_count, unused));
  CHECK_OK(filch_group_destroy(group));
}

static int sleepers_woken_by_a_timeout(void (*fn)(void *)) {
  setenv("FILCH_PARALLELISM", "4", true);
  task.fn = fn;
  start_task(&task, NULL);
  latch_meet(&all_started);
  time_task_out();
  finish_task(&task);
  return woken;
}

Test(context, a_timeout_wakes_every_iteration_of_a_loop_on_the_common_pool) {
  cr_assert_eq(sleepers_woken_by_a_timeout(sleep_in_a_loop), SLEEPERS);
}

Test(context, a_timeout_wakes_every_task_of_a_group_on_the_common_pool) {
  cr_assert_eq(sleepers_woken_by_a_timeout(sleep_in_a_group), SLEEPERS);
}

struct sleeper {
  enum piece_kind kind;
  filch_pool *pool;
  struct latch started;
};

static void sleep_on_thief(void *arg) {
  struct sleeper *sleeper = arg;
  run_on_thief(sleeper->kind, sleeper->pool, sleep_until_interrupted, &sleeper->started);
}

static void check_flag_is_down(void *unused) {
  (void)unused;
  CHECK(!filch_is_interrupted());
  CHECK_OK(filch_sleep(MICROSECOND));
}

static void check_wakes_every_kind_of_piece(void (*raise_flag)(void), bool has_future) {
  filch_pool *pools[] = {NULL, other_pool};
  FOR_EACH_PIECE_KIND(kind) {
    for (size_t i = 0; i < LENGTH(pools); i++) {
      struct sleeper sleeper = {kind, pools[i], {2}};
      task = (struct call){.fn = sleep_on_thief, .arg = &sleeper};
      if (has_future) start_task(&task, executor);
      if (!has_future) CHECK_OK(filch_execute(executor, sleep_on_thief, &sleeper));
      latch_meet(&sleeper.started);
      await_asleep(WORKER_NAME);
      raise_flag();
      if (has_future) finish_task(&task);
      finish_probes(executor);
      run_on_worker(other_pool, check_flag_is_down, NULL);
      start_executor();
    }
  }
}

Test(context, a_cancel_wakes_every_kind_of_piece_on_any_pool) {
  check_wakes_every_kind_of_piece(cancel_task, true);
}

Test(context, a_timeout_wakes_every_kind_of_piece_on_any_pool) {
  check_wakes_every_kind_of_piece(time_task_out, true);
}

Test(context, shutdown_now_wakes_every_kind_of_piece_on_any_pool) {
  check_wakes_every_kind_of_piece(stop_executor, true);
}

Test(context, shutdown_now_wakes_the_pieces_of_a_task_that_has_no_future) {
  check_wakes_every_kind_of_piece(stop_executor, false);
}

static void sleep_two_thefts_away(void *sleeper) {
  run_on_thief(LOOP, other_pool, sleep_on_thief, sleeper);
}

Test(context, the_flag_reaches_a_piece_of_a_piece_on_a_third_pool) {
  struct sleeper sleeper = {GROUP, pool_of(1), {2}};
  task = (struct call){.fn = sleep_two_thefts_away, .arg = &sleeper};
  start_task(&task, executor);
  latch_meet(&sleeper.started);
  await_asleep(WORKER_NAME);
  cancel_task();
  finish_task(&task);
  CHECK_OK(filch_pool_destroy(sleeper.pool));
}

enum { ITERATIONS = 1000 };

static void count_flagged(size_t begin, size_t end, void *count) {
  static struct latch both_ends = {2};
  for (; begin < end; begin++) {
    if (begin == 0 || begin == ITERATIONS - 1) latch_meet(&both_ends);
    *(atomic_int *)count += filch_is_interrupted();
  }
}

static void loop_once_cancelled(void *count) {
  cancel_task();
  CHECK_OK(filch_for_with(NULL, 0, ITERATIONS, count_flagged, count, NULL));
}

Test(context, a_cancelled_tasks_loop_covers_its_range_and_sees_the_flag_throughout) {
  atomic_int flagged = 0;
  task = (struct call){.fn = loop_once_cancelled, .arg = &flagged};
  start_task(&task, executor);
  finish_task(&task);
  cr_assert_eq(flagged, ITERATIONS);
}

static void wait_for_own_task(void *unused) {
  (void)unused;
  CHECK(filch_future_get(task.future, FILCH_FOREVER, NULL) == FILCH_WOULD_DEADLOCK);
  CHECK(filch_future_await_stop(task.future, FILCH_FOREVER) == FILCH_WOULD_DEADLOCK);
}

static void wait_for_self_in_each_kind_of_piece(void *unused) {
  FOR_EACH_PIECE_KIND(kind) {
    // A group's task can outlive the task that made the group, so its wait might end.
    if (kind == GROUP) continue;
    run_on_thief(kind, NULL, wait_for_own_task, unused);
    run_on_thief(kind, other_pool, wait_for_own_task, unused);
  }
}

Test(context, a_stolen_piece_that_waits_for_its_own_task_is_told_so) {
  task.fn = wait_for_self_in_each_kind_of_piece;
  start_task(&task, executor);
  finish_task(&task);
}

static filch_group *outer;

struct nesting {
  enum piece_kind kind;
  bool piece_saw_stop, inner_stopped;
};

static void stop_outer_around_inner(void *arg) {
  struct nesting *nesting = arg;
  filch_group *inner = group_on(NULL);
  CHECK(!filch_group_is_stopped(NULL) && !filch_group_is_stopped(inner));
  filch_group_cancel(outer);
  nesting->piece_saw_stop = filch_group_is_stopped(NULL);
  nesting->inner_stopped = filch_group_is_stopped(inner);
  CHECK_OK(filch_group_destroy(inner));
}

static int nest_on_other_pool(void *nesting) {
  run_on_thief(((struct nesting *)nesting)->kind, other_pool, stop_outer_around_inner, nesting);
  return 0;
}

Test(context, groups_nest_through_every_kind_of_piece_on_another_pool) {
  filch_pool *pool = pool_of(1);
  FOR_EACH_PIECE_KIND(kind) {
    struct nesting nesting = {.kind = kind};
    outer = group_on(pool);
    CHECK_OK(filch_group_spawn(outer, nest_on_other_pool, &nesting));
    CHECK_OK(filch_group_destroy(outer));
    cr_expect(nesting.piece_saw_stop, "%s", piece_name(kind));
    cr_expect(nesting.inner_stopped, "%s", piece_name(kind));
  }
  CHECK_OK(filch_pool_destroy(pool));
}

static int note_flag(void *flag) {
  *(bool *)flag = filch_is_interrupted();
  return 0;
}

static struct latch saw_flag = {1}, maker_ended = {1};

static int outlive_maker(void *flag) {
  CHECK(filch_sleep(HANG_TIME / 2) == FILCH_INTERRUPTED);
  latch_arrive(&saw_flag);
  latch_wait(&maker_ended);
  return note_flag(flag);
}

static void leave_a_group_behind(void *flag) {
  outer = group_on(other_pool);
  CHECK_OK(filch_group_spawn(outer, outlive_maker, flag));
  cancel_task();
  latch_wait(&saw_flag);
}

Test(context, a_groups_tasks_see_their_makers_flag_only_until_it_ends) {
  bool in_running_task = true, in_later_task = true;
  task = (struct call){.fn = leave_a_group_behind, .arg = &in_running_task};
  start_task(&task, executor);
  finish_task(&task);
  await_all_idle(executor);
  latch_arrive(&maker_ended);
  CHECK_OK(filch_group_spawn(outer, note_flag, &in_later_task));
  CHECK_OK(filch_group_destroy(outer));
  cr_expect_not(in_running_task);
  cr_expect_not(in_later_task);
}

static struct latch has_run;

static int note_flag_and_arrive(void *flag) {
  note_flag(flag);
  latch_arrive(&has_run);
  return 0;
}

static bool group_task_sees_flag(bool is_independent, bool is_run_by_waiter) {
  filch_group_config config = FILCH_GROUP_CONFIG_INIT;
  config.is_independent = is_independent;
  filch_group *group = NULL;
  bool flag = false;
  has_run.count = 1;
  CHECK_OK(filch_group_create(is_run_by_waiter ? NULL : other_pool, &config, &group));
  CHECK_OK(filch_group_spawn(group, note_flag_and_arrive, &flag));
  if (!is_run_by_waiter) latch_wait(&has_run);
  CHECK_OK(filch_group_destroy(group));
  return flag;
}

static void compare_groups_once_cancelled(void *unused) {
  (void)unused;
  cancel_task();
  CHECK(!group_task_sees_flag(true, false));
  CHECK(!group_task_sees_flag(true, true));
  CHECK(group_task_sees_flag(false, false));
  CHECK(group_task_sees_flag(false, true));
  CHECK(filch_is_interrupted());
}

Test(context, an_independent_groups_tasks_see_no_flag_even_on_their_makers_thread) {
  occupy_worker(executor, 'A');
  task.fn = compare_groups_once_cancelled;
  start_task(&task, executor);
  finish_task(&task);
}

static struct view {
  bool flag, group_stopped;
  unsigned mode;
} of_tasks_fork, of_stages_fork;

static struct latch both_looked = {2};

static void look(void *view) {
  *(struct view *)view =
      (struct view){filch_is_interrupted(), filch_group_is_stopped(NULL), float_mode()};
  latch_arrive(&both_looked);
}

static void let_the_thief_come(void *unused) {
  (void)unused;
  release_probe('A');
  latch_wait(&both_looked);
}

static int fork_in_stage(void *unused, void *value, void **result) {
  (void)value, (void)result;
  filch_join(other_pool, let_the_thief_come, unused, look, &of_stages_fork);
  return 0;
}

static void run_an_inline_stage(void *unused) {
  filch_future *chain = future_of_number(0);
  CHECK_OK(filch_future_then(&chain, fork_in_stage, unused, &inline_plain));
  CHECK(!is_pending(chain));
  filch_future_release(chain);
}

static int fork_before_the_stage(void *unused) {
  cancel_task();
  filch_group_cancel(outer);
  filch_join(other_pool, run_an_inline_stage, unused, look, &of_tasks_fork);
  return 0;
}

static void fork_in_a_group_in_an_odd_mode(void *unused) {
  set_float_mode(ODD_MODE);
  outer = group_on(NULL);
  CHECK_OK(filch_group_spawn(outer, fork_before_the_stage, unused));
  CHECK_OK(filch_group_destroy(outer));
  set_float_mode(DEFAULT_MODE);
}

Test(context, a_fork_keeps_its_context_when_it_is_stolen_during_an_inline_stage) {
  hold_probe('A');
  CHECK_OK(filch_spawn(other_pool, probe_run, &probes['A']));
  await_probe_start('A');
  task.fn = fork_in_a_group_in_an_odd_mode;
  start_task(&task, executor);
  finish_task(&task);
  cr_expect(of_tasks_fork.flag);
  cr_expect(of_tasks_fork.group_stopped);
  cr_expect_eq(of_tasks_fork.mode, ODD_MODE);
  cr_expect_not(of_stages_fork.flag);
  cr_expect_not(of_stages_fork.group_stopped);
  cr_expect_eq(of_stages_fork.mode, DEFAULT_MODE);
}

static int fail_if_interrupted(void *unused) {
  (void)unused;
  return filch_is_interrupted();
}

static int compare_flags_with_a_group(void *seen, filch_outcome outcome) {
  (void)outcome;
  filch_group *group = group_on(NULL);
  CHECK_OK(filch_group_spawn(group, fail_if_interrupted, NULL));
  CHECK((filch_group_wait(group, NULL) == FILCH_TASK_FAILED) == filch_is_interrupted());
  CHECK_OK(filch_group_destroy(group));
  latch_arrive(seen);
  return 0;
}

static void stop_now(void *stopped) { CHECK_OK(filch_executor_shutdown_now(stopped, NULL, NULL)); }

Test(context, a_group_in_a_stopped_executor_sees_what_the_stage_that_made_it_does) {
  filch_executor *stopped = executor_sized(1, 1, FILCH_UNBOUNDED);
  struct latch seen = {1};
  filch_future *future = NULL;
  CHECK_OK(filch_schedule(stopped, &(filch_callable){.fn = succeed}, HOUR, &future));
  CHECK_OK(filch_future_observe(&future, compare_flags_with_a_group, &seen, &inline_plain));
  CHECK_OK(filch_execute(stopped, stop_now, stopped));
  latch_wait(&seen);
  filch_future_release(future);
  CHECK_OK(filch_executor_destroy(stopped));
}
