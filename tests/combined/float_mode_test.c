// A piece computes in the floating-point mode of the call that started it, on whichever thread.
#include "tests/combined/float_mode.h"

#include <criterion/criterion.h>

#include "tests/combined/callers.h"
#include "tests/combined/pieces.h"

static filch_pool *pool;

static void start_pool(void) { pool = pool_of(1); }

static void destroy_pool(void) { CHECK_OK(filch_pool_destroy(pool)); }

TestSuite(float_mode, .init = start_pool, .fini = destroy_pool);

static unsigned mode_of_thief(enum piece_kind kind, filch_pool *where, unsigned callers_mode) {
  unsigned before = float_mode(), seen = 0;
  set_float_mode(callers_mode);
  run_on_thief(kind, where, note_float_mode, &seen);
  CHECK(float_mode() == callers_mode);
  set_float_mode(before);
  return seen;
}

enum { ITEMS = 4096 };

struct division {
  float dividend, quotients[ITEMS];
  struct latch both_ends;
};

static void divide(size_t begin, size_t end, void *context) {
  struct division *division = context;
  for (size_t i = begin; i < end; i++) {
    if (i == 0 || i == ITEMS - 1) latch_meet(&division->both_ends);
    division->quotients[i] = division->dividend / (float)(i + 2);
  }
}

static int count_differences_from_serial(unsigned mode, float dividend) {
  struct division shared = {.dividend = dividend, .both_ends = {2}};
  int differences = 0;
  set_float_mode(mode);
  filch_for(pool, 0, ITEMS, divide, &shared);
  for (int i = 0; i < ITEMS; i++) {
    volatile float serial = shared.dividend / (float)(i + 2);
    differences += serial != shared.quotients[i];
  }
  set_float_mode(DEFAULT_MODE);
  return differences;
}

Test(float_mode, a_loop_gives_the_results_of_the_serial_loop) {
  cr_expect_eq(count_differences_from_serial(UPWARD, 1), 0);
  cr_expect_eq(count_differences_from_serial(FLUSHING, FLT_MIN), 0);
}

Test(float_mode, every_kind_of_piece_takes_the_mode_of_each_call) {
  const unsigned modes[] = {UPWARD, DOWNWARD, FLUSHING, ODD_MODE, DEFAULT_MODE};
  FOR_EACH_PIECE_KIND(kind) {
    for (size_t i = 0; i < LENGTH(modes); i++) {
      unsigned seen = mode_of_thief(kind, pool, modes[i]);
      cr_expect_eq(seen, modes[i], "%s: mode %u for %u", piece_name(kind), seen, modes[i]);
    }
  }
}

Test(float_mode, a_worker_has_its_own_mode_back_after_a_piece) {
  FOR_EACH_PIECE_KIND(kind) {
    mode_of_thief(kind, pool, ODD_MODE);
    unsigned afterwards = ODD_MODE;
    run_on_worker(pool, note_float_mode, &afterwards);
    cr_expect_eq(afterwards, DEFAULT_MODE, "%s", piece_name(kind));
  }
}

struct nested {
  enum piece_kind kind;
  unsigned seen;
};

static void start_in_another_mode(void *arg) {
  struct nested *nested = arg;
  nested->seen = mode_of_thief(nested->kind, NULL, DOWNWARD);
}

// The pool's one worker starts the inner call, so its piece goes to the outer loop's caller.
Test(float_mode, a_call_in_a_loops_body_takes_the_bodys_mode_and_the_helper_keeps_its_own) {
  FOR_EACH_PIECE_KIND(kind) {
    if (kind == JOIN || kind == GROUP) continue;
    struct nested nested = {kind, 0};
    set_float_mode(ODD_MODE);
    run_on_thief(LOOP, pool, start_in_another_mode, &nested);
    unsigned afterwards = float_mode();
    set_float_mode(DEFAULT_MODE);
    cr_expect_eq(nested.seen, DOWNWARD, "%s", piece_name(kind));
    cr_expect_eq(afterwards, ODD_MODE, "%s", piece_name(kind));
  }
}

static void change_mode_between_calls(void *unused) {
  (void)unused;
  FOR_EACH_PIECE_KIND(kind) {
    CHECK(mode_of_thief(kind, NULL, ODD_MODE) == ODD_MODE);
    CHECK(mode_of_thief(kind, NULL, DOWNWARD) == DOWNWARD);
    CHECK(mode_of_thief(kind, pool, UPWARD) == UPWARD);
  }
}

Test(float_mode, a_task_may_change_its_mode_before_each_outermost_call) {
  filch_executor *executor = executor_sized(2, 2, FILCH_UNBOUNDED);
  cr_assert_eq(filch_executor_prestart(executor, 2), 2);
  run_as_task(executor, change_mode_between_calls, NULL);
  finish_probes(executor);
}

static int note_mode_in_group(void *mode) {
  note_float_mode(mode);
  return 0;
}

static filch_group *group_made_in(unsigned mode) {
  set_float_mode(mode);
  filch_group *group = group_on(pool);
  set_float_mode(DEFAULT_MODE);
  return group;
}

static struct latch noted = {1};

static int note_mode_and_arrive(void *mode) {
  note_float_mode(mode);
  latch_arrive(&noted);
  return 0;
}

Test(float_mode, a_groups_task_takes_the_creators_mode_and_not_the_spawners) {
  filch_group *group = group_made_in(ODD_MODE);
  unsigned seen = 0;
  set_float_mode(DOWNWARD);
  CHECK_OK(filch_group_spawn(group, note_mode_and_arrive, &seen));
  set_float_mode(DEFAULT_MODE);
  latch_wait(&noted);
  CHECK_OK(filch_group_destroy(group));
  cr_assert_eq(seen, ODD_MODE);
}

Test(float_mode, a_waiter_runs_a_groups_task_in_the_creators_mode_and_gets_its_own_back) {
  hold_probe('A');
  CHECK_OK(filch_spawn(pool, probe_run, &probes['A']));
  await_probe_start('A');
  filch_group *group = group_made_in(ODD_MODE);
  unsigned seen = 0;
  CHECK_OK(filch_group_spawn(group, note_mode_in_group, &seen));
  set_float_mode(DOWNWARD);
  CHECK_OK(filch_group_destroy(group));
  unsigned afterwards = float_mode();
  set_float_mode(DEFAULT_MODE);
  release_probe('A');
  cr_expect_eq(seen, ODD_MODE);
  cr_expect_eq(afterwards, DOWNWARD);
}
