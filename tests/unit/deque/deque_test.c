// The deque on one thread, against a sequential model.
#include "deque/deque.h"

#include <criterion/criterion.h>

#include "tests/support/faults.h"
#include "tests/support/random.h"
#include "tests/unit/deque/containers.h"

enum { STEPS = 4000 };

struct model {
  struct filch_deque deque;
  uintptr_t jobs[STEPS];
  size_t top, bottom;
  struct filch_deque_peek peek;  // an old one, or none if `has_peeked` is false
  bool has_peeked;
  uintptr_t pushed;
};

static bool is_empty(const struct model *model) { return model->top == model->bottom; }

static void push(struct model *model, bool has_memory) {
  if (!has_memory) fault_after(MEMORY, 0);
  bool pushed = filch_deque_push(&model->deque, job_numbered(++model->pushed));
  CHECK(pushed == (fault_clear(MEMORY) == 0));
  if (pushed) model->jobs[model->bottom++] = model->pushed;
}

static void pop(struct model *model) {
  struct filch_job job;
  CHECK(filch_deque_pop(&model->deque, &job) == !is_empty(model));
  if (!is_empty(model)) CHECK(number_of(job) == model->jobs[--model->bottom]);
}

static void steal(struct model *model) {
  struct filch_job job;
  CHECK(filch_deque_steal(&model->deque, &job) == !is_empty(model));
  if (!is_empty(model)) CHECK(number_of(job) == model->jobs[model->top++]);
}

static void peek(struct model *model) {
  model->has_peeked = !is_empty(model);
  CHECK(filch_deque_peek(&model->deque, &model->peek) ==
        (model->has_peeked ? FILCH_TAKE_JOB : FILCH_TAKE_EMPTY));
  if (model->has_peeked) CHECK(number_of(model->peek.job) == model->jobs[model->top]);
}

// Whatever has happened since the peek, a claim succeeds exactly if its job is still the oldest.
static void claim(struct model *model) {
  if (!model->has_peeked) return;
  bool is_oldest = !is_empty(model) && model->jobs[model->top] == number_of(model->peek.job);
  CHECK(filch_deque_still_holds(&model->deque, &model->peek) == is_oldest);
  CHECK(filch_deque_claim(&model->deque, &model->peek) == is_oldest);
  model->top += is_oldest;
}

static void shrink(struct model *model, bool has_memory) {
  if (!has_memory) fault_after(MEMORY, 0);
  filch_deque_shrink(&model->deque);
  if (fault_clear(MEMORY) > 0) return;
  CHECK(filch_deque_is_oversized(&model->deque) ==
        (model->bottom - model->top > model->deque.min_capacity));
}

static void step(struct model *model, uint64_t *random, unsigned push_percent) {
  bool has_memory = random_below(random, 10) > 0;
  unsigned choice = random_below(random, 10);
  if (random_below(random, 100) < push_percent) {
    push(model, has_memory);
  } else if (choice < 4) {
    pop(model);
  } else if (choice < 7) {
    steal(model);
  } else if (choice == 7) {
    peek(model);
  } else if (choice == 8) {
    claim(model);
  } else {
    shrink(model, has_memory);
  }
  CHECK(filch_deque_is_empty(&model->deque) == is_empty(model));
}

Test(deque, behaves_like_its_model) {
  for (unsigned run = 0; run < scaled(300); run++) {
    uint64_t random = random_seed(run);
    struct model model = {0};
    filch_deque_init(&model.deque, (size_t)1 << run % 4, &eager);
    unsigned push_percent = 0;
    for (int i = 0; i < STEPS; i++) {
      if (i % 200 == 0) push_percent = 10 + random_below(&random, 70);
      step(&model, &random, push_percent);
    }
    while (!is_empty(&model)) pop(&model);
    filch_deque_shrink(&model.deque);
  }
}

Test(deque, crosses_the_wrap_of_its_indices_early_and_in_place) {
  struct model model = {0};
  filch_deque_init(&model.deque, 2, &eager);
  uint64_t first_index = model.deque.top;
  push(&model, true);
  for (int i = 0; i < 100; i++) {
    push(&model, true);
    steal(&model);
  }
  cr_assert_lt(model.deque.top, first_index);
  cr_assert_eq(eager_state.retired, 0);
  pop(&model);
  filch_deque_shrink(&model.deque);
}

Test(deque, retires_every_array_that_it_allocates) {
  struct model model = {0};
  long before = requests_for(MEMORY);
  filch_deque_init(&model.deque, 2, &eager);
  cr_assert_eq(requests_for(MEMORY), before);
  for (int i = 0; i < 1024; i++) push(&model, true);
  cr_assert_eq(requests_for(MEMORY) - before, 10, "it grows by doubling");
  while (!is_empty(&model)) steal(&model);
  filch_deque_shrink(&model.deque);
  cr_assert_eq(eager_state.retired, 10);
}
