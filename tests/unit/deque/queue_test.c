// The injection queue on one thread, against a sequential model.
#include "deque/queue.h"

#include <criterion/criterion.h>

#include "tests/support/faults.h"
#include "tests/support/random.h"
#include "tests/unit/deque/containers.h"

// Jobs are numbered in the order of acceptance, so two counts describe what the queue holds.
struct model {
  struct filch_queue queue;
  struct filch_queue_reader readers[3];
  uintptr_t taken, accepted;
  bool closed;
  struct filch_queue_peek peek;  // an old one, or none if `has_peeked` is false
  bool has_peeked;
  long refused_memory;
};

static size_t size_of(const struct model *model) { return model->accepted - model->taken; }

static void push(struct model *model, size_t limit) {
  enum filch_push got = filch_queue_push(&model->queue, job_numbered(model->accepted), limit);
  long refused = fault_clear(MEMORY);
  model->refused_memory += refused;
  CHECK(got == (model->closed             ? FILCH_PUSH_CLOSED
                : size_of(model) >= limit ? FILCH_PUSH_FULL
                : refused > 0             ? FILCH_PUSH_NO_MEMORY
                                          : FILCH_PUSH_DONE));
  model->accepted += got == FILCH_PUSH_DONE;
}

static void take(struct model *model, struct filch_queue_reader *reader) {
  struct filch_job job;
  bool took = filch_queue_take(&model->queue, reader, &job);
  CHECK(took == (size_of(model) > 0));
  if (took) CHECK(number_of(job) == model->taken++);
}

static void peek(struct model *model, struct filch_queue_reader *reader) {
  enum filch_take seen;
  while ((seen = filch_queue_peek(&model->queue, reader, &model->peek)) == FILCH_TAKE_LOST) {
  }
  model->has_peeked = seen == FILCH_TAKE_JOB;
  CHECK(model->has_peeked == (size_of(model) > 0));
  if (model->has_peeked) CHECK(number_of(model->peek.job) == model->taken);
}

static void claim(struct model *model) {
  if (!model->has_peeked) return;
  bool is_oldest = number_of(model->peek.job) == model->taken;
  CHECK(filch_queue_claim(&model->queue, &model->peek) == is_oldest);
  model->taken += is_oldest;
}

static void do_something_rare(struct model *model, struct filch_queue_reader *reader,
                              unsigned choice) {
  if (choice == 0) {
    filch_queue_close(&model->queue);
    model->closed = true;
  } else if (choice == 1) {
    CHECK(filch_queue_close_if_empty(&model->queue) == (size_of(model) == 0));
    model->closed |= size_of(model) == 0;
  } else if (choice < 8) {
    filch_queue_reopen(&model->queue);
    model->closed = false;
  } else if (choice < 11) {
    filch_queue_shrink(&model->queue);
  } else if (choice < 14) {
    filch_queue_release_reader(&model->queue, reader);
  } else if (choice < 17) {
    peek(model, reader);
  } else {
    claim(model);
  }
}

static void step(struct model *model, uint64_t *random, unsigned push_percent) {
  struct filch_queue_reader *reader = &model->readers[random_below(random, LENGTH(model->readers))];
  if (random_below(random, 10) == 0) fault_after(MEMORY, 0);
  if (random_below(random, 5) == 0) {
    do_something_rare(model, reader, random_below(random, 20));
  } else if (random_below(random, 100) < push_percent) {
    push(model, random_below(random, 4) ? FILCH_QUEUE_UNBOUNDED : random_below(random, 20));
  } else {
    take(model, reader);
  }
  model->refused_memory += fault_clear(MEMORY);
  CHECK(filch_queue_size(&model->queue) == size_of(model));
}

static void finish(struct model *model) {
  for (size_t i = 0; i < LENGTH(model->readers); i++) {
    filch_queue_release_reader(&model->queue, &model->readers[i]);
  }
  filch_queue_destroy(&model->queue);
}

Test(queue, behaves_like_its_model_and_retires_every_ring) {
  for (unsigned run = 0; run < scaled(300); run++) {
    uint64_t random = random_seed(run);
    long unreturned = requests_for(MEMORY) - eager_state.retired;
    struct model model = {0};
    size_t min_ring = (size_t)1 << run % 3;
    filch_queue_init(&model.queue, min_ring, min_ring << run % 7, &eager);
    unsigned push_percent = 0;
    for (int i = 0; i < 4000; i++) {
      if (i % 200 == 0) push_percent = 20 + random_below(&random, 65);
      step(&model, &random, push_percent);
    }
    finish(&model);
    cr_assert_eq(requests_for(MEMORY) - eager_state.retired - model.refused_memory, unreturned);
  }
}

static void pass_through(struct model *model, int jobs) {
  for (int i = 0; i < jobs; i++) push(model, FILCH_QUEUE_UNBOUNDED);
  for (int i = 0; i < jobs; i++) take(model, model->readers);
}

Test(queue, crosses_the_wrap_of_its_positions_early_and_reuses_its_ring) {
  struct model model = {0};
  filch_queue_init(&model.queue, 4, 64, &eager);
  uint64_t first_position = model.queue.head;
  long before = requests_for(MEMORY);
  for (int lap = 0; lap < 1000; lap++) pass_through(&model, 1 + lap % 4);
  cr_assert_lt(model.queue.head, first_position);
  cr_assert_eq(requests_for(MEMORY) - before, 1);
  finish(&model);
}

Test(queue, keeps_order_in_rings_of_many_thousand_entrys) {
  struct model model = {0};
  filch_queue_init(&model.queue, 4096, 16384, &eager);
  for (int jobs = 1000; jobs < 100000; jobs *= 3) pass_through(&model, jobs);
  cr_assert_eq(model.taken, 121000);
  finish(&model);
}

Test(queue, gives_back_a_large_ring_once_it_is_empty) {
  struct model model = {0};
  filch_queue_init(&model.queue, 4, 1024, &eager);
  long before = requests_for(MEMORY);
  pass_through(&model, 1000);
  push(&model, FILCH_QUEUE_UNBOUNDED);
  cr_assert_not(filch_queue_is_oversized(&model.queue));
  take(&model, model.readers);
  cr_assert(filch_queue_is_oversized(&model.queue));

  filch_queue_release_reader(&model.queue, model.readers);
  filch_queue_shrink(&model.queue);
  cr_assert_not(filch_queue_is_oversized(&model.queue));
  cr_assert_eq(requests_for(MEMORY) - before - eager_state.retired, 1, "one small ring is left");
  pass_through(&model, 10);
  finish(&model);
}
