// Plain inline stages share one future where they can. Nothing may show that they do.
#include <criterion/criterion.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/futures.h"
#include "tests/support/heap.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

static struct pending head;
static filch_future *tail;
static long runs;

static void begin_chain(void) {
  head = pending_create();
  tail = head.future;
  head.future = NULL;
  runs = 0;
}

static void end_chain(void) {
  filch_future_release(tail);
  pending_release(head);
  CHECK(boxes_alive() == 0);
}

TestSuite(series, .init = begin_chain, .fini = end_chain);

static int count_in_order(void *unused, void *value, void **result) {
  CHECK(unbox(value) == runs++);
  return add_one(unused, value, result);
}

static void extend_by(long stages) {
  while (stages-- > 0) CHECK_OK(filch_future_then(&tail, count_in_order, NULL, &run_inline));
}

// Past the room of the first, second and third future.
#define LONGEST 140

#define FOR_EACH_LENGTH \
  for (long length = 1; length <= LONGEST; length++, end_chain(), begin_chain())

Test(series, every_stage_runs_once_and_only_the_last_value_is_left) {
  FOR_EACH_LENGTH {
    extend_by(length);
    pending_complete(head, 0);
    filch_promise_release(head.promise);
    head.promise = NULL;
    CHECK(number_in(tail) == length && runs == length && boxes_alive() == 1);
  }
}

Test(series, an_error_skips_the_stages_after_it) {
  static int error = 7;
  FOR_EACH_LENGTH {
    extend_by(length - 1);
    CHECK_OK(filch_future_then(&tail, fail_with, &error, &run_inline));
    extend_by(3);
    pending_complete(head, 0);
    filch_body_state body = FILCH_BODY_RUNNING;
    CHECK(filch_future_cancel(tail, false, &body) == FILCH_ALREADY_SETTLED);
    CHECK(error_in(tail) == error && runs == length - 1 && body == FILCH_BODY_NEVER_RUNS);
  }
}

Test(series, a_cancel_drops_the_last_stage_alone) {
  FOR_EACH_LENGTH {
    extend_by(length);
    CHECK_OK(filch_future_cancel(tail, true, NULL));
    CHECK_OK(filch_future_await_stop(tail, 0));
    extend_by(1);
    CHECK(status_of(tail) == FILCH_CANCELLED);
    pending_complete(head, 0);
    CHECK(runs == length - 1);
  }
}

Test(series, a_retained_stage_keeps_its_own_value) {
  FOR_EACH_LENGTH {
    extend_by(length);
    filch_future *middle = filch_future_retain(tail);
    extend_by(2);
    pending_complete(head, 0);
    CHECK(number_in(middle) == length && number_in(tail) == length + 2);
    filch_future_release(middle);
  }
}

Test(series, released_stages_still_run) {
  extend_by(LONGEST);
  filch_future_release(tail);
  tail = NULL;
  pending_complete(head, 0);
  cr_assert_eq(runs, LONGEST);
}

static int lend_constant(void *constant, void *value, void **result) {
  (void)value;
  *result = constant;
  return 0;
}

Test(series, each_value_meets_the_destructor_of_its_own_stage) {
  filch_stage_options borrowed = FILCH_STAGE_OPTIONS_INIT;
  borrowed.run_inline = true;
  void *constant = box(2);
  extend_by(2);
  CHECK_OK(filch_future_then(&tail, lend_constant, constant, &borrowed));
  extend_by(2);
  pending_complete(head, 0);
  cr_assert_eq(number_in(tail), 4);
  box_destroy(constant);
}

static int cancel_tail(void *unused, void *value, void **result) {
  filch_body_state body = FILCH_BODY_RUNNING;
  CHECK_OK(filch_future_cancel(tail, true, &body));
  CHECK(body == FILCH_BODY_NEVER_RUNS && !filch_is_interrupted());
  return count_in_order(unused, value, result);
}

Test(series, an_earlier_stage_is_not_interrupted_with_the_last) {
  CHECK_OK(filch_future_then(&tail, cancel_tail, NULL, &run_inline));
  extend_by(1);
  pending_complete(head, 0);
  cr_assert_eq(runs, 1);
}

static int complete_other(void *promise, void *value, void **result) {
  CHECK_OK(filch_promise_complete(promise, box(runs)));
  filch_promise_release(promise);
  return lend_constant(NULL, value, result);
}

static int check_all_have_run(void *expected, void *value, void **result) {
  CHECK(runs == *(long *)expected);
  return lend_constant(NULL, value, result);
}

// Were each other chain run from within the stage before it, this would overflow the stack.
Test(series, the_stages_that_a_stage_sets_off_run_before_the_next) {
  static long chains = 200000;
  for (long i = 0; i < chains; i++) {
    struct pending next = pending_create();
    CHECK_OK(filch_future_then(&tail, complete_other, next.promise, &run_inline));
    CHECK_OK(filch_future_then(&tail, check_all_have_run, &chains, &run_inline));
    filch_future_release(tail);
    tail = next.future;
    extend_by(1);
  }
  pending_complete(head, 0);
  cr_assert_eq(runs, chains);
}

enum { RAN_IN_CHILD = 42 };
static pid_t child;

static int fork_and_return(void *unused, void *value, void **result) {
  child = fork();
  if (child == 0) CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
  return add_one(unused, value, result);
}

static int exit_if_child(void *unused, void *value, void **result) {
  if (child == 0) _exit(RAN_IN_CHILD);
  return add_one(unused, value, result);
}

Test(series, the_stages_after_one_that_forks_do_not_run_in_the_child) {
  CHECK_OK(filch_future_then(&tail, fork_and_return, NULL, &run_inline));
  CHECK_OK(filch_future_then(&tail, exit_if_child, NULL, &run_inline));
  pending_complete(head, 0);
  int status = 0;
  CHECK(child > 0 && waitpid(child, &status, 0) == child);
  cr_assert(!WIFEXITED(status) || WEXITSTATUS(status) != RAN_IN_CHILD);
  cr_assert_eq(number_in(tail), 2);
}

static void extend_once(void *unused, unsigned index) {
  (void)unused, (void)index;
  extend_by(1);
}

Test(series, completing_does_not_wait_for_a_thread_that_is_appending) {
  extend_by(1);
  struct race_gate *gate = race_hold("series append", 1);
  struct team *appender = team_start(1, extend_once, NULL);
  race_await_held(gate);
  pending_complete(head, 0);
  cr_assert_eq(runs, 1);
  race_release(gate);
  team_join(appender);
  cr_assert_eq(number_in(tail), 2);
}

static void complete_after(void *delay, unsigned index) {
  (void)index;
  spin_for(*(int64_t *)delay);
  pending_complete(head, 0);
}

Test(series, a_chain_is_extended_and_cancelled_while_it_completes) {
  uint64_t random = random_seed(0);
  race_delay_randomly(16);
  for (unsigned round = 0; round < scaled(300); round++, end_chain(), begin_chain()) {
    int64_t delay = random_below(&random, 20) * MICROSECOND;
    long length = 1 + random_below(&random, 10 * LONGEST);
    struct team *completer = team_start(1, complete_after, &delay);
    extend_by(length);
    filch_body_state body = FILCH_BODY_FINISHED;
    if (round % 2) filch_future_cancel(tail, false, &body);
    team_join(completer);
    CHECK(runs == length - (body == FILCH_BODY_NEVER_RUNS) && !is_pending(tail));
  }
}

Test(series, no_length_takes_more_than_128_bytes_a_stage) {
  enum { CHAINS = 1000 };
  static filch_future *tails[CHAINS];
  for (size_t i = 0; i < CHAINS; i++) tails[i] = filch_future_retain(tail);
  long before = heap_in_use();
  for (long length = 1; length <= LONGEST; length++) {
    for (size_t i = 0; i < CHAINS; i++) {
      CHECK_OK(filch_future_then(&tails[i], add_one, NULL, &run_inline));
    }
    CHECK(heap_in_use() - before <= length * CHAINS * 128 + 4 * KIB);
  }
  for (size_t i = 0; i < CHAINS; i++) filch_future_release(tails[i]);
}
