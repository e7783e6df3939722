// Pushing several jobs in one reservation keeps their order, and loses or repeats none.
#include <criterion/criterion.h>

#include "deque/queue.h"
#include "runtime/rcu/rcu.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

enum { RING = 64, RUN = 5, PRODUCERS = 3, NO_JOB = 0 };

static struct filch_queue queue;
static struct filch_queue_reader reader;

static size_t push_run(uintptr_t first, size_t count, size_t limit) {
  void *args[RING];
  for (size_t i = 0; i < count; i++) args[i] = (void *)(first + i);
  return filch_queue_push_run(&queue, NULL, args, count, limit);
}

static void push(uintptr_t number) {
  struct filch_job job = {NULL, (void *)number};
  cr_assert_eq(filch_queue_push(&queue, job, FILCH_QUEUE_UNBOUNDED), FILCH_PUSH_DONE);
}

static uintptr_t take(void) {
  struct filch_job job;
  return filch_queue_take(&queue, &reader, &job) ? (uintptr_t)job.arg : NO_JOB;
}

// A run needs a ring, which the first push makes.
static void set_up(void) {
  filch_queue_init(&queue, RING, RING, &filch_rcu);
  push(1);
  cr_assert_eq(take(), 1);
}

static void tear_down(void) {
  filch_queue_release_reader(&queue, &reader);
  filch_queue_destroy(&queue);
}

TestSuite(queue_run, .init = set_up, .fini = tear_down);

Test(queue_run, respects_the_limit_and_a_close) {
  cr_assert_eq(push_run(1, RUN, RUN - 1), 0);
  cr_assert_eq(push_run(1, RUN, RING), RUN);
  filch_queue_close(&queue);
  cr_assert_eq(push_run(1, RUN, RING), 0);
  for (uintptr_t i = 1; i <= RUN; i++) cr_assert_eq(take(), i);
  cr_assert_eq(take(), NO_JOB);
}

static void push_one_run(void *pushed, unsigned index) {
  (void)index;
  *(size_t *)pushed = push_run(100, RUN, FILCH_QUEUE_UNBOUNDED);
}

Test(queue_run, others_pass_a_stalled_run_and_its_holds_are_given_back) {
  size_t pushed = RUN;
  struct race_gate *eventcount = race_hold("queue fill", 1);
  struct team *producer = team_start(1, push_one_run, &pushed);
  race_await_held(eventcount);
  size_t holders = reader.ring->holders;
  push(2);
  cr_assert_eq(take(), 2);
  race_release(eventcount);
  team_join(producer);
  cr_assert_eq(pushed, 0);
  cr_assert_eq(take(), NO_JOB);
  cr_assert_eq(filch_queue_total(&queue), 2);
  cr_assert_eq(reader.ring->holders, holders);
}

static void take_nothing(void *unused, unsigned index) {
  (void)unused, (void)index;
  cr_assert_eq(take(), NO_JOB);
}

Test(queue_run, jobs_behind_a_skipped_one_do_not_overtake_it) {
  size_t pushed = RUN;
  struct race_gate *filling = race_hold("queue fill", 1);
  struct team *producer = team_start(1, push_one_run, &pushed);
  race_await_held(filling);
  size_t holders = reader.ring->holders;
  struct filch_queue_peek peek;
  while (filch_queue_size(&queue) == RUN) filch_queue_peek(&queue, &reader, &peek);

  // The consumer has skipped the first entry, and loses the race for the second.
  struct race_gate *skipping = race_hold("queue skip", 1);
  struct team *consumer = team_start(1, take_nothing, NULL);
  race_await_held(skipping);
  race_release(filling);
  team_join(producer);
  race_release(skipping);
  team_join(consumer);
  cr_assert_eq(pushed, 0);
  cr_assert_eq(filch_queue_total(&queue), 1);
  cr_assert_eq(reader.ring->holders, holders);
}

static uintptr_t jobs_each;

// Each producer's jobs count up from its own multiple of jobs_each.
static void produce(void *unused, unsigned index) {
  (void)unused;
  uintptr_t next = 1 + index * jobs_each, end = next + jobs_each;
  while (next < end) {
    size_t count = 1 + next % 40;
    size_t pushed = push_run(next, count < end - next ? count : end - next, FILCH_QUEUE_UNBOUNDED);
    if (!pushed) push(next);
    next += pushed ? pushed : 1;
  }
}

Test(queue_run, racing_producers_each_keep_their_order) {
  jobs_each = scaled(20000);
  race_delay_randomly(200);
  struct team *producers = team_start(PRODUCERS, produce, NULL);
  uintptr_t taken[PRODUCERS] = {0};
  for (uintptr_t left = PRODUCERS * jobs_each; left > 0;) {
    uintptr_t number = take();
    if (number == NO_JOB) continue;
    if ((number - 1) % jobs_each != taken[(number - 1) / jobs_each]++) cr_assert_fail("misplaced");
    left--;
  }
  team_join(producers);
  cr_assert_eq(take(), NO_JOB);
  cr_assert_eq(filch_queue_total(&queue), 1 + PRODUCERS * jobs_each);
}
