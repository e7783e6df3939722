// A thread that is held inside a push or a take stops no other, and loses or repeats no job.
#include <criterion/criterion.h>

#include "deque/queue.h"
#include "runtime/rcu/rcu.h"
#include "tests/support/race.h"
#include "tests/support/threads.h"

enum { HELD_JOB = 1000, NO_JOB = 0 };

static struct filch_queue queue;
static struct filch_queue_reader own_reader;

static void set_up(void) { filch_queue_init(&queue, 2, 8, &filch_rcu); }

static void tear_down(void) {
  filch_queue_release_reader(&queue, &own_reader);
  filch_queue_destroy(&queue);
}

TestSuite(queue_race, .init = set_up, .fini = tear_down);

static enum filch_push push(uintptr_t number) {
  return filch_queue_push(&queue, (struct filch_job){NULL, (void *)number}, FILCH_QUEUE_UNBOUNDED);
}

static uintptr_t take(struct filch_queue_reader *reader) {
  struct filch_job job;
  return filch_queue_take(&queue, reader, &job) ? (uintptr_t)job.arg : NO_JOB;
}

// Enough to lap a ring, and then to outgrow several.
static void pass_others_through(void) {
  for (uintptr_t backlog = 1; backlog <= 20; backlog++) {
    for (uintptr_t i = 1; i <= backlog; i++) cr_assert_eq(push(i), FILCH_PUSH_DONE);
    for (uintptr_t i = 1; i <= backlog; i++) cr_assert_eq(take(&own_reader), i);
  }
  cr_assert_eq(take(&own_reader), NO_JOB);
}

struct held {
  struct race_gate *eventcount;
  struct team *thread;
  uintptr_t outcome;
};

static void produce(void *held, unsigned index) {
  (void)index;
  ((struct held *)held)->outcome = push(HELD_JOB);
}

static void consume(void *held, unsigned index) {
  (void)index;
  struct filch_queue_reader reader = {0};
  ((struct held *)held)->outcome = take(&reader);
  filch_queue_release_reader(&queue, &reader);
}

static void hold(struct held *held, const char *point, void (*action)(void *, unsigned)) {
  held->eventcount = race_hold(point, 1);
  held->thread = team_start(1, action, held);
  race_await_held(held->eventcount);
}

static uintptr_t resume(struct held *held) {
  race_release(held->eventcount);
  team_join(held->thread);
  return held->outcome;
}

static void check_others_pass_a_producer_held_at(const char *point) {
  struct held producer;
  hold(&producer, point, produce);
  pass_others_through();
  cr_assert_eq(push(1), FILCH_PUSH_DONE);
  cr_assert_eq(resume(&producer), FILCH_PUSH_DONE);
  cr_assert_eq(take(&own_reader), 1);
  cr_assert_eq(take(&own_reader), HELD_JOB);
  cr_assert_eq(take(&own_reader), NO_JOB);
}

Test(queue_race, a_stalled_producer_is_skipped_and_pushes_again) {
  check_others_pass_a_producer_held_at("queue fill");
}

Test(queue_race, others_finish_appending_a_ring) {
  check_others_pass_a_producer_held_at("queue append");
}

Test(queue_race, a_skipped_producer_overwrites_no_later_job) {
  struct held producer;
  hold(&producer, "queue fill", produce);
  cr_assert_eq(take(&own_reader), NO_JOB);
  // Had the ring stayed in use, the second of these would have the producer's entry.
  cr_assert(push(1) == FILCH_PUSH_DONE && push(2) == FILCH_PUSH_DONE);
  cr_assert_eq(resume(&producer), FILCH_PUSH_DONE);
  cr_assert_eq(take(&own_reader), 1);
  cr_assert_eq(take(&own_reader), 2);
  cr_assert_eq(take(&own_reader), HELD_JOB);
}

Test(queue_race, a_skipped_producer_is_refused_if_the_queue_has_closed) {
  struct held producer;
  hold(&producer, "queue fill", produce);
  cr_assert_not(filch_queue_close_if_empty(&queue), "a push under way counts");
  cr_assert_eq(take(&own_reader), NO_JOB);
  cr_assert(filch_queue_close_if_empty(&queue));
  cr_assert_eq(resume(&producer), FILCH_PUSH_CLOSED);
  cr_assert_eq(take(&own_reader), NO_JOB);
}

Test(queue_race, a_late_skip_spares_a_entry_that_has_been_filled) {
  struct held producer, consumer;
  hold(&producer, "queue fill", produce);
  hold(&consumer, "queue skip", consume);
  cr_assert_eq(resume(&producer), FILCH_PUSH_DONE);
  cr_assert_eq(resume(&consumer), HELD_JOB);
  pass_others_through();
}

Test(queue_race, others_pass_a_consumer_that_is_held_while_skipping) {
  struct held producer, consumer;
  hold(&producer, "queue fill", produce);
  hold(&consumer, "queue skip", consume);
  pass_others_through();
  cr_assert_eq(resume(&producer), FILCH_PUSH_DONE);
  cr_assert_eq(resume(&consumer), HELD_JOB);
  cr_assert_eq(take(&own_reader), NO_JOB);
}

Test(queue_race, a_stalled_consumer_does_not_get_a_job_that_another_took) {
  cr_assert_eq(push(HELD_JOB), FILCH_PUSH_DONE);
  struct held consumer;
  hold(&consumer, "queue peek", consume);
  cr_assert_eq(take(&own_reader), HELD_JOB);
  pass_others_through();
  cr_assert_eq(push(1), FILCH_PUSH_DONE);
  cr_assert_eq(resume(&consumer), 1);
}
