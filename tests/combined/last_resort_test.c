// A wait has a task of its own one-thread executor run for it only where that cannot show.
#include <criterion/criterion.h>

#include "tests/combined/callers.h"

static filch_executor *executor;

static void set_up(void) { executor = executor_sized(1, 1, FILCH_UNBOUNDED); }

static void tear_down(void) { finish_probes(executor); }

TestSuite(last_resort, .init = set_up, .fini = tear_down);

static struct latch racing = {1};

static void race_against_a_held_task(void *promised) {
  CHECK_OK(submit_probe(executor, 'A'));
  filch_future *inputs[] = {promised, probes['A'].future}, *any = NULL;
  CHECK_OK(filch_future_any_of(inputs, LENGTH(inputs), &any));
  latch_arrive(&racing);
  consume(any);
}

Test(last_resort, a_race_runs_no_queued_input_while_a_promise_could_win) {
  struct pending winner = pending_create();
  hold_probe('A');
  struct call waiter = {.fn = race_against_a_held_task, .arg = winner.future};
  start_task(&waiter, executor);
  latch_wait(&racing);
  cr_assert_not(has_returned_at_rest(&waiter));
  cr_assert_eq(probes['A'].runs, 0, "the waiter ran the loser");
  pending_complete(winner, 1);
  finish_task(&waiter);
  pending_release(winner);
}

// The executor's task runs a loop on another pool, and each piece gets new tasks of the executor.

enum { PIECES = 8, TASKS_PER_PIECE = 10 };

static filch_pool *elsewhere;
static bool tasks_spawn;
static atomic_int running, overlaps, tasks_run, spawns_run;

static void count_spawn(void *unused) {
  (void)unused;
  spawns_run++;
}

static int note_overlap(void *unused, void **result) {
  (void)result;
  if (running++ > 0) overlaps++;
  if (tasks_spawn) CHECK_OK(filch_spawn(NULL, count_spawn, unused));
  sleep_for(200 * MICROSECOND);  // unknown to the library, and a chance for another to start
  running--;
  tasks_run++;
  return 0;
}

static void get_tasks_in_each(size_t begin, size_t end, void *meeting) {
  for (; begin < end; begin++) {
    latch_meet(meeting);
    for (int i = 0; i < TASKS_PER_PIECE; i++) consume(future_of_task(executor, note_overlap, NULL));
  }
}

static void loop_elsewhere(void *unused) {
  (void)unused;
  submit_probes(executor, "U");
  filch_for(elsewhere, 0, PIECES, get_tasks_in_each, &(struct latch){PIECES});
  CHECK(probes['U'].runs == 0);  // nobody waits for it, so its turn comes after this task
}

static void check_tasks_run_one_at_a_time(void) {
  elsewhere = pool_of(PIECES - 1);
  run_as_task(executor, loop_elsewhere, NULL);
  CHECK_OK(filch_pool_destroy(elsewhere));
  cr_assert_eq(tasks_run, PIECES * TASKS_PER_PIECE);
  cr_assert_eq(overlaps, 0, "%d tasks started while another ran", overlaps);
  if (tasks_spawn) AWAIT(spawns_run == tasks_run);
}

Test(last_resort, tasks_that_pieces_on_another_pool_get_run_one_at_a_time) {
  check_tasks_run_one_at_a_time();
}

Test(last_resort, they_run_one_at_a_time_though_they_spawn) {
  tasks_spawn = true;
  check_tasks_run_one_at_a_time();
}
