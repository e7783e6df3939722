// Removing spent jobs from the middle of the injection queue while it is in use.
#include <stdlib.h>

#include "runtime/pool/pool.h"
#include "runtime/rcu/rcu.h"
#include "tests/model/scenario.h"

static struct filch_queue queue;
static size_t limit = FILCH_QUEUE_UNBOUNDED;
static struct parcel parcels[8];
static size_t pushed;
static struct parcel *latest;  // of the live jobs that have been taken

static void throw_away(void *parcel) { deliver(parcel); }

static bool is_spent(struct filch_job job) { return job.fn == throw_away; }

static bool push(filch_job_fn *fn) {
  struct filch_job job = {fn, pack(&parcels[pushed]).arg};
  bool fits = filch_queue_push(&queue, job, limit) == FILCH_PUSH_DONE;
  pushed += fits;
  return fits;
}

// A letter for each job: live or spent.
static void open_queue(const char *jobs) {
  model_explore(false);
  filch_queue_init(&queue, 2, 4, &filch_rcu);
  for (; *jobs; jobs++) {
    EXPECT(push(*jobs == 's' ? throw_away : deliver));
    filch_queue_add_tombstones(&queue, *jobs == 's');
  }
  model_explore(true);
}

// As a worker does, it takes a tombstone count back before it claims the job.
static void take(size_t most) {
  struct filch_queue_reader reader = {0};
  struct filch_queue_peek peek;
  for (enum filch_take seen;
       most > 0 && (seen = filch_queue_peek(&queue, &reader, &peek)) != FILCH_TAKE_EMPTY;) {
    if (seen == FILCH_TAKE_LOST) continue;
    bool is_live = !is_spent(peek.job);
    if (!is_live) filch_queue_add_tombstones(&queue, -1);
    if (!filch_queue_claim(&queue, &peek)) {
      if (!is_live) filch_queue_add_tombstones(&queue, 1);
      continue;
    }
    if (is_live) EXPECT(!latest || latest < (struct parcel *)peek.job.arg);
    if (is_live) latest = peek.job.arg;
    peek.job.fn(peek.job.arg);
    most--;
  }
  filch_queue_release_reader(&queue, &reader);
}

static size_t compact(void) {
  struct filch_job *removed;
  size_t count = filch_queue_compact(&queue, is_spent, &removed);
  for (size_t i = 0; i < count; i++) {
    EXPECT(is_spent(removed[i]));
    deliver(removed[i].arg);
  }
  free(removed);
  return count;
}

static void drain_and_check(void) {
  model_explore(false);
  take(SIZE_MAX);
  for (size_t i = 0; i < pushed; i++) EXPECT(parcels[i].deliveries == 1);
  EXPECT(filch_queue_size(&queue) == 0 && filch_queue_add_tombstones(&queue, 0) == 0);
  filch_queue_destroy(&queue);
}

static void *push_two(void *unused) {
  if (push(deliver)) push(deliver);
  return unused;
}

static void *take_two(void *unused) {
  take(2);
  return unused;
}

static void *compact_too(void *unused) {
  compact();
  return unused;
}

// The longer queue spans two rings, so jobs move from one to the other.
static void against_a_producer_and_a_consumer(void) {
  open_queue(model_choose(2) ? "ls" : "lsls");
  pthread_t producer = start(push_two, NULL), consumer = start(take_two, NULL);
  compact();
  finish(producer);
  finish(consumer);
  drain_and_check();
}
MODEL_TESTS(compact, against_a_producer_and_a_consumer, BOUNDED(1, 1), RANDOM(10000))

static void against_another(void) {
  open_queue((const char *[]){"ll", "ss", "slls", "lslss"}[model_choose(4)]);
  pthread_t threads[] = {start(push_two, NULL), start(take_two, NULL), start(compact_too, NULL)};
  compact();
  for (size_t i = 0; i < 3; i++) finish(threads[i]);
  drain_and_check();
}
MODEL_TEST(compact, against_another, RANDOM(10000))

// The head and the tombstone count change together, or the producer would get in no job, or two.
static void the_limit_stays_exact(void) {
  limit = 3;
  open_queue("lsls");
  pthread_t producer = start(push_two, NULL);
  EXPECT(compact() == 2);
  finish(producer);
  EXPECT(pushed == 5);
  drain_and_check();
}
MODEL_TESTS(compact, the_limit_stays_exact, BOUNDED(2, 1), RANDOM(3000))

// The worker sees a task that it cannot take. Unless it gives up the only CPU, that is a livelock.
static void a_worker_lets_it_finish(void) {
  model_set_cpus(1);
  filch_pool *pool = resting_pool(1);
  model_explore(false);
  EXPECT(filch_spawn(pool, deliver, pack(&parcels[0]).arg) == FILCH_OK);
  model_explore(true);
  struct filch_job *removed;
  EXPECT(filch_queue_compact(&pool->queue, is_spent, &removed) == 0);
  free(removed);
  destroy_pool(pool);
  EXPECT(parcels[0].deliveries == 1);
}
MODEL_TEST(compact, a_worker_lets_it_finish, BOUNDED(1, 1))
