// Producers and consumers on a queue with tiny rings: each job comes out once, and in order.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "deque/queue.h"
#include "runtime/rcu/rcu.h"
#include "tests/support/check.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/tally.h"
#include "tests/support/threads.h"

enum { PRODUCERS = 3, CONSUMERS = 3 };

static struct filch_queue queue;
static size_t limit = FILCH_QUEUE_UNBOUNDED;
static unsigned jobs_each;
static bool meddles;
static atomic_uint *tally;
static bool *was_pushed;  // plain data, which only the queue orders
static atomic_bool all_pushed;

static bool try_push(size_t job) {
  enum filch_push pushed =
      filch_queue_push(&queue, (struct filch_job){tally_mark, &tally[job]}, limit);
  CHECK(pushed == FILCH_PUSH_DONE || (pushed == FILCH_PUSH_CLOSED && meddles) ||
        (pushed == FILCH_PUSH_FULL && limit != FILCH_QUEUE_UNBOUNDED));
  return pushed == FILCH_PUSH_DONE;
}

static void produce(void *unused, unsigned producer) {
  (void)unused;
  for (size_t i = 0, job = (size_t)producer * jobs_each; i < jobs_each; i++, job++) {
    was_pushed[job] = true;
    AWAIT(try_push(job));
  }
}

static void meddle(struct filch_queue_reader *reader, uint64_t *random) {
  unsigned choice = random_below(random, 64);
  if (choice == 0) filch_queue_close(&queue);
  if (choice == 1) filch_queue_close_if_empty(&queue);
  if (choice <= 1) filch_queue_reopen(&queue);
  if (choice >= 2 && choice < 8) filch_queue_shrink(&queue);
  if (choice >= 8 && choice < 12) filch_queue_release_reader(&queue, reader);
}

// True once it has a job, or there will be no more. `job->fn` tells which.
static bool try_take(struct filch_queue_reader *reader, struct filch_job *job) {
  bool is_last_try = atomic_load(&all_pushed);
  job->fn = NULL;
  return filch_queue_take(&queue, reader, job) || is_last_try;
}

static void consume(void *unused, unsigned consumer) {
  (void)unused;
  uint64_t random = random_seed(consumer);
  struct filch_queue_reader reader = {0};
  size_t least_next[PRODUCERS] = {0};
  for (;;) {
    struct filch_job job;
    AWAIT(try_take(&reader, &job));
    if (job.fn == NULL) break;
    size_t number = (size_t)((atomic_uint *)job.arg - tally);
    CHECK(was_pushed[number] && number >= least_next[number / jobs_each]);
    least_next[number / jobs_each] = number + 1;
    job.fn(job.arg);
    if (meddles) meddle(&reader, &random);
  }
  filch_queue_release_reader(&queue, &reader);
}

static void check_exactly_once(unsigned jobs, size_t most_ring) {
  jobs_each = scaled(jobs) / PRODUCERS;
  size_t total = (size_t)jobs_each * PRODUCERS;
  filch_queue_init(&queue, 2, most_ring, &filch_rcu);
  tally = tally_create(total);
  was_pushed = calloc(total, sizeof *was_pushed);
  struct team *consumers = team_start(CONSUMERS, consume, NULL);
  team_join(team_start(PRODUCERS, produce, NULL));
  all_pushed = true;
  team_join(consumers);
  cr_assert_eq(filch_queue_size(&queue), 0);
  filch_queue_destroy(&queue);
  free(was_pushed);
  tally_finish(tally, total);
}

Test(queue_stress, at_full_speed) { check_exactly_once(1500000, 16); }

Test(queue_stress, with_producers_that_stall) {
  race_delay_randomly(16);
  check_exactly_once(100000, 8);
}

Test(queue_stress, with_a_limit) {
  limit = 5;
  race_delay_randomly(64);
  check_exactly_once(20000, 4);
}

Test(queue_stress, while_it_is_closed_reopened_and_shrunk) {
  meddles = true;
  limit = 40;
  race_delay_randomly(64);
  check_exactly_once(100000, 64);
}

static atomic_uint accepted;

static void push_until_full(void *unused, unsigned producer) {
  (void)unused, (void)producer;
  while (filch_queue_push(&queue, (struct filch_job){0}, limit) == FILCH_PUSH_DONE) accepted++;
}

Test(queue_stress, racing_producers_fill_it_exactly_to_its_limit) {
  race_delay_randomly(4);
  for (unsigned round = 0; round < scaled(100); round++) {
    limit = round % 100;
    accepted = 0;
    filch_queue_init(&queue, 2, 8, &filch_rcu);
    team_join(team_start(PRODUCERS, push_until_full, NULL));
    cr_assert_eq(accepted, limit);
    filch_queue_destroy(&queue);
  }
}
