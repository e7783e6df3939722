// One executor under many threads: capacity, growth and retirement, cancels and shutdowns.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/probes.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

enum { SUBMITTERS = 4, CAPACITY = 100 };

static filch_executor *executor;
static atomic_uint accepted, ran;
static struct latch together;

static int count_run(void *unused, void **result) {
  (void)unused, (void)result;
  ran++;
  return 0;
}

static void count_plain_run(void *unused) { count_run(unused, NULL); }

static void race_submitters(void (*submit)(void *, unsigned)) {
  together.count = SUBMITTERS;
  team_join(team_start(SUBMITTERS, submit, NULL));
}

static void fill_queue(void *unused, unsigned index) {
  latch_meet(&together);
  while ((index % 2 ? filch_execute(executor, count_plain_run, unused)
                    : filch_submit(executor, count_run, unused, NULL)) == FILCH_OK) {
    accepted++;
  }
}

static void cancel_many_then_fill_queue(void *unused, unsigned index) {
  for (int i = 0; i < CAPACITY; i++) {
    filch_future *future = NULL;
    CHECK_OK(filch_submit(executor, count_run, NULL, &future));
    CHECK_OK(filch_future_cancel(future, false, NULL));
    filch_future_release(future);
  }
  fill_queue(unused, index);
}

static void check_accepts_exactly_its_capacity(void (*submit)(void *, unsigned)) {
  race_delay_randomly(20);
  executor = executor_sized(1, 1, CAPACITY);
  for (unsigned round = scaled(100); round > 0; round--) {
    struct latch hold = {1};
    CHECK_OK(filch_execute(executor, latch_wait, &hold));
    AWAIT(counters_of(executor).active_threads == 1);
    accepted = ran = 0;
    race_submitters(submit);
    cr_assert_eq(accepted, CAPACITY);
    latch_arrive(&hold);
    await_all_idle(executor);
    cr_assert_eq(ran, CAPACITY);
  }
  finish_probes(executor);
}

Test(executor_race, racing_submitters_fill_exactly_the_capacity) {
  check_accepts_exactly_its_capacity(fill_queue);
}

Test(executor_race, cancelled_tasks_do_not_count_against_it) {
  check_accepts_exactly_its_capacity(cancel_many_then_fill_queue);
}

static void keep_one_task_queued(void *unused, unsigned index) {
  (void)index;
  latch_meet(&together);
  for (unsigned round = scaled(20000); round > 0; round--) {
    filch_future *future = NULL;
    CHECK_OK(filch_submit(executor, count_run, unused, &future));
    filch_future_cancel(future, false, NULL);
    filch_future_release(future);
  }
}

Test(executor_race, cancels_that_race_the_workers_leak_no_capacity) {
  race_delay_randomly(200);
  // A worker may hold a place for a moment, as it clears a cancelled task away.
  executor = executor_sized(2, 2, SUBMITTERS + 2);
  race_submitters(keep_one_task_queued);
  await_all_idle(executor);
  cr_assert_eq(counters_of(executor).submitted, ran);
  finish_probes(executor);
}

static void check_grows_and_retires(size_t capacity) {
  race_delay_randomly(20);
  filch_executor_config config = config_sized(0, 2, capacity);
  config.keep_alive_ns = 0;
  config.stack_size = 16 * FILCH_MIN_STACK_SIZE;
  config.policy = FILCH_POLICY_WAIT;
  executor = executor_from(config);
  uint64_t random = random_seed(0);
  unsigned cycles = scaled(1000);
  for (unsigned cycle = 1; cycle <= cycles; cycle++) {
    CHECK_OK(filch_execute(executor, count_plain_run, NULL));
    AWAIT(ran == cycle);
    // Half of the tasks come just as the last thread is leaving.
    if (cycle % 2) AWAIT(counters_of(executor).threads == 0);
    spin_for(random_below(&random, 100) * MICROSECOND);
  }
  AWAIT(thread_count(WORKER_NAME) == 0 && counters_of(executor).threads == 0);
  filch_executor_counters counters = counters_of(executor);
  cr_assert(counters.idle_threads == 0 && counters.active_threads == 0 && counters.queued == 0);
  cr_assert(counters.submitted == cycles && counters.completed == cycles);
  finish_probes(executor);
}

Test(executor_race, no_queued_task_is_stranded_as_threads_come_and_go) {
  check_grows_and_retires(FILCH_UNBOUNDED);
}

Test(executor_race, no_handed_task_is_stranded_as_threads_come_and_go) {
  check_grows_and_retires(0);
}

static void wait_for_room_repeatedly(void *unused, unsigned index) {
  for (unsigned round = scaled(1500); round > 0; round--, accepted++) {
    CHECK_OK(index % 2 ? filch_execute(executor, count_plain_run, unused)
                       : filch_submit(executor, count_run, unused, NULL));
  }
}

Test(executor_race, no_submitter_that_waits_for_room_is_forgotten) {
  race_delay_randomly(20);
  for (size_t capacity = 0; capacity <= 1; capacity++) {
    filch_executor_config config = config_sized(1, 2, capacity);
    config.policy = FILCH_POLICY_WAIT;
    executor = executor_from(config);
    race_submitters(wait_for_room_repeatedly);
    finish_probes(executor);
    cr_assert_eq(ran, accepted);
  }
}

static int write_argument(void *argument, void **result) {
  *(int *)argument = 1;
  return count_run(argument, result);
}

Test(executor_race, an_argument_may_be_freed_as_soon_as_a_cancel_says_so) {
  race_delay_randomly(20);
  executor = executor_sized(2, 2, FILCH_UNBOUNDED);
  uint64_t random = random_seed(0);
  for (unsigned round = scaled(4000); round > 0; round--) {
    int *argument = calloc(1, sizeof *argument);
    filch_future *future = NULL;
    CHECK_OK(filch_submit(executor, write_argument, argument, &future));
    spin_for(random_below(&random, 1 << random_below(&random, 17)));
    filch_body_state body;
    filch_future_cancel(future, true, &body);
    if (body == FILCH_BODY_RUNNING) CHECK_OK(filch_future_await_stop(future, HANG_TIME));
    CHECK(*argument == (body != FILCH_BODY_NEVER_RUNS));
    accepted += *argument;
    free(argument);
    filch_future_release(future);
  }
  finish_probes(executor);
  cr_assert_eq(ran, accepted);
}

static void cancel_queued_probe(void *unused, unsigned index) {
  (void)unused, (void)index;
  CHECK_OK(filch_future_cancel(probes['B'].future, false, NULL));
}

Test(executor_race, a_cancel_may_outlast_the_executor) {
  executor = executor_sized(1, 1, 1);
  occupy_worker(executor, 'A');
  submit_probes(executor, "B");
  struct race_gate *revoked = race_hold("revoke queued", 1);
  struct team *canceller = team_start(1, cancel_queued_probe, NULL);
  race_await_held(revoked);
  release_probe('A');
  CHECK_OK(filch_executor_destroy(executor));
  race_release(revoked);
  team_join(canceller);
  cr_assert(probes['B'].runs == 0 && probes['B'].cleanups == 1);
}

static void submit_last_probe(void *unused, unsigned index) {
  (void)unused, (void)index;
  submit_probes(executor, "D");
}

Test(executor_race, a_slow_submitter_does_not_count_cancelled_tasks_that_have_gone) {
  executor = executor_sized(1, 1, 2);
  occupy_worker(executor, 'A');
  submit_probes(executor, "BC");
  for (int id = 'B'; id <= 'C'; id++) CHECK_OK(filch_future_cancel(probes[id].future, false, NULL));
  struct race_gate *measuring = race_hold("queue measure", 1);
  struct team *submitter = team_start(1, submit_last_probe, NULL);
  race_await_held(measuring);
  release_probe('A');
  await_all_idle(executor);
  race_release(measuring);
  team_join(submitter);
  finish_probes(executor);
  cr_assert_str_eq(probe_start_order(), "AD");
}

static void fork_and_count(void *unused) {
  CHECK(FILCH_RUN(NULL, fib, 12) == 144);
  count_plain_run(unused);
}

static void submit_until_shut_down(void *unused, unsigned index) {
  (void)index;
  latch_meet(&together);
  for (int i = 0; i < 50; i++) {
    filch_status status = filch_execute(executor, fork_and_count, unused);
    if (status == FILCH_SHUT_DOWN) return;
    CHECK(status == FILCH_OK || status == FILCH_REJECTED);
    accepted += status == FILCH_OK;
  }
}

Test(executor_race, a_task_that_races_a_shutdown_is_refused_or_has_run_by_termination) {
  static const size_t capacities[] = {0, 4, FILCH_UNBOUNDED};
  race_delay_randomly(20);
  uint64_t random = random_seed(0);
  for (unsigned round = scaled(300); round > 0; round--) {
    executor = executor_sized(random_below(&random, 3), 3, capacities[round % 3]);
    together.count = SUBMITTERS + 1;
    struct team *submitters = team_start(SUBMITTERS, submit_until_shut_down, NULL);
    latch_meet(&together);
    spin_for(random_below(&random, 200) * MICROSECOND);
    CHECK_OK(filch_executor_shutdown(executor));
    CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
    unsigned ran_by_termination = ran;
    team_join(submitters);
    cr_assert_eq(ran_by_termination, accepted);
    CHECK_OK(filch_executor_destroy(executor));
  }
}
