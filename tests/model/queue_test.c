// The injection queue. Its rings have two or four entries, and a consumer's patience is one pause.
#include "deque/queue.h"

#include "runtime/rcu/rcu.h"
#include "tests/model/scenario.h"

enum { MOST_JOBS = 6 };

static struct filch_queue queue;
static size_t limit = FILCH_QUEUE_UNBOUNDED;

static struct producer {
  size_t wanted, accepted;
  enum filch_push refusal;
  struct parcel parcels[MOST_JOBS];
} producers[2];

static bool push(struct producer *producer) {
  producer->refusal = filch_queue_push(&queue, pack(&producer->parcels[producer->accepted]), limit);
  if (producer->refusal != FILCH_PUSH_DONE) return false;
  producer->accepted++;
  return true;
}

static void *produce(void *arg) {
  struct producer *producer = arg;
  while (producer->accepted < producer->wanted && push(producer)) {
  }
  return NULL;
}

static pthread_t start_producer(size_t index, size_t wanted) {
  producers[index].wanted = wanted;
  return start(produce, &producers[index]);
}

// Takes up to `most` jobs, and returns how many. Each producer's must come in order.
static size_t take(size_t most) {
  struct filch_queue_reader reader = {0};
  struct parcel *latest[2] = {NULL, NULL};
  size_t taken = 0;
  for (struct filch_job job; taken < most && filch_queue_take(&queue, &reader, &job); taken++) {
    struct parcel *parcel = job.arg, **previous = &latest[parcel >= producers[1].parcels];
    EXPECT(!*previous || *previous < parcel);
    *previous = parcel;
    job.fn(job.arg);
  }
  filch_queue_release_reader(&queue, &reader);
  return taken;
}

static void *consume(void *unused) {
  take(3);
  return unused;
}

static void open_queue(size_t queued) {
  model_explore(false);
  filch_queue_init(&queue, 2, 4, &filch_rcu);
  while (producers[0].accepted < queued) EXPECT(push(&producers[0]));
  model_explore(true);
}

static void drain_and_check(void) {
  model_explore(false);
  take(SIZE_MAX);
  for (struct producer *producer = producers; producer < producers + 2; producer++) {
    for (size_t i = 0; i < MOST_JOBS; i++) {
      EXPECT(producer->parcels[i].deliveries == (i < producer->accepted));
    }
  }
  EXPECT(filch_queue_size(&queue) == 0);
  EXPECT(filch_queue_total(&queue) == producers[0].accepted + producers[1].accepted);
  filch_queue_destroy(&queue);
}

static void ring_change(void) {
  open_queue(model_choose(3));
  pthread_t first = start_producer(0, 3), second = start_producer(1, 1);
  take(3);
  finish(first);
  finish(second);
  drain_and_check();
}
MODEL_TESTS(queue, ring_change, BOUNDED(1, 2), RANDOM(10000))

static void ring_reuse(void) {
  open_queue(2);
  pthread_t consumer = start(consume, NULL), producer = start_producer(0, 5);
  take(2);
  finish(consumer);
  finish(producer);
  drain_and_check();
}
MODEL_TESTS(queue, ring_reuse, BOUNDED(1, 2), RANDOM(10000))

static void crowd(void) {
  open_queue(0);
  pthread_t threads[] = {start_producer(0, MOST_JOBS), start_producer(1, MOST_JOBS),
                         start(consume, NULL), start(consume, NULL)};
  for (int i = 0; i < 4; i++) {
    take(2);
    filch_queue_shrink(&queue);
    EXPECT(filch_queue_total(&queue) <= 3 * (uint64_t)MOST_JOBS);
  }
  for (size_t i = 0; i < 4; i++) finish(threads[i]);
  drain_and_check();
}
MODEL_TEST(queue, crowd, RANDOM(10000))

static void *produce_in_runs(void *arg) {
  struct producer *producer = arg;
  struct filch_job job = {0};
  void *args[MOST_JOBS];
  for (size_t i = producer->accepted; i < MOST_JOBS; i++) {
    job = pack(&producer->parcels[i]);
    args[i] = job.arg;
  }
  for (size_t done; (done = producer->accepted) < MOST_JOBS;) {
    producer->accepted +=
        filch_queue_push_run(&queue, job.fn, args + done, MOST_JOBS - done, limit);
    if (producer->accepted == done) EXPECT(push(producer));
  }
  return NULL;
}

// The third job makes a ring of four, which leaves room for a run of three.
static void runs(void) {
  open_queue(3);
  model_explore(false);
  take(3);
  model_explore(true);
  pthread_t first = start(produce_in_runs, &producers[0]), second = start_producer(1, 1);
  pthread_t consumer = start(consume, NULL);
  take(3);
  finish(first);
  finish(second);
  finish(consumer);
  drain_and_check();
}
MODEL_TESTS(queue, runs, BOUNDED(1, 1), RANDOM(10000))

static pthread_t start_stalled_producer(void) {
  producers[1].wanted = 1;
  return start_stalled(produce, &producers[1]);
}

static void a_stalled_producer_stops_nobody(void) {
  open_queue(model_choose(2));
  pthread_t stalled = start_stalled_producer();
  EXPECT(push(&producers[0]));
  EXPECT(take(producers[0].accepted) == producers[0].accepted);
  end_stall();
  EXPECT(push(&producers[0]));
  take(2);
  finish(stalled);
  drain_and_check();
}
MODEL_TESTS(queue, a_stalled_producer_stops_nobody, BOUNDED(1, 2), RANDOM(5000))

// The entry that it has lost must not count against it.
static void a_skipped_producer_still_fits(void) {
  limit = 1;
  open_queue(0);
  pthread_t stalled = start_stalled_producer();
  end_stall();
  take(1);
  finish(stalled);
  EXPECT(producers[1].accepted == 1);
  drain_and_check();
}
MODEL_TEST(queue, a_skipped_producer_still_fits, BOUNDED(2, 1))

static void *read_total(void *unused) {
  EXPECT(filch_queue_total(&queue) <= 2);
  return unused;
}

static void a_skip_never_makes_the_total_negative(void) {
  open_queue(0);
  pthread_t stalled = start_stalled_producer(), observer = start(read_total, NULL);
  EXPECT(take(1) == 0);
  finish(observer);
  end_stall();
  finish(stalled);
  drain_and_check();
}
MODEL_TEST(queue, a_skip_never_makes_the_total_negative, RANDOM(3000))

static void closing(void) {
  open_queue(model_choose(2));
  pthread_t first = start_producer(0, 3), second = start_producer(1, 1);
  filch_queue_close(&queue);
  take(SIZE_MAX);
  finish(first);
  finish(second);
  EXPECT(take(1) == 0);  // the drain missed nothing that was accepted
  EXPECT(!push(&producers[1]) && producers[1].refusal == FILCH_PUSH_CLOSED);
  drain_and_check();
}
MODEL_TESTS(queue, closing, BOUNDED(2, 1), RANDOM(5000))

static void closing_if_empty(void) {
  open_queue(1);
  pthread_t producer = start_producer(1, 2);
  take(2);
  bool closed = filch_queue_close_if_empty(&queue);
  finish(producer);
  if (closed) EXPECT(take(1) == 0);
  filch_queue_reopen(&queue);
  EXPECT(push(&producers[0]));
  drain_and_check();
}
MODEL_TESTS(queue, closing_if_empty, BOUNDED(2, 2), RANDOM(5000))

static void the_limit_is_exact(void) {
  limit = 3;
  open_queue(2);
  pthread_t first = start_producer(0, 4), second = start_producer(1, 2);
  EXPECT(take(1) == 1);
  finish(first);
  finish(second);
  size_t accepted = producers[0].accepted + producers[1].accepted;
  EXPECT(accepted <= limit + 1 && accepted >= limit);
  drain_and_check();
}
MODEL_TESTS(queue, the_limit_is_exact, BOUNDED(2, 1), RANDOM(5000))

static void shrinking_the_ring(void) {
  open_queue(3);
  model_explore(false);
  EXPECT(take(3) == 3 && filch_queue_is_oversized(&queue));
  model_explore(true);
  pthread_t producer = start_producer(1, 2), consumer = start(consume, NULL);
  filch_queue_shrink(&queue);
  finish(producer);
  finish(consumer);
  drain_and_check();
}
MODEL_TESTS(queue, shrinking_the_ring, BOUNDED(1, 1), RANDOM(10000))

static void *push_a_run(void *arg) {
  struct producer *producer = arg;
  void *args[] = {pack(&producer->parcels[0]).arg, pack(&producer->parcels[1]).arg};
  producer->accepted = filch_queue_push_run(&queue, deliver, args, 2, limit);
  return NULL;
}

// The ring is new to the thread that pushes the run.
static void a_run_meets_a_new_ring(void) {
  open_queue(2);
  pthread_t other = start(push_a_run, &producers[1]);
  EXPECT(push(&producers[0]));
  finish(other);
  drain_and_check();
}
MODEL_TEST(queue, a_run_meets_a_new_ring, BOUNDED(2, 2))
