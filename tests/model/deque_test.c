// The Chase-Lev deque: its owner against two thieves. Its smallest array has two cells.
#include "deque/deque.h"

#include "runtime/rcu/rcu.h"
#include "tests/model/scenario.h"

static struct filch_deque deque;
static struct parcel parcels[6];
static size_t pushed;

static void push(void) { EXPECT(filch_deque_push(&deque, pack(&parcels[pushed++]))); }

static bool pop(void) {
  struct filch_job job;
  bool popped = filch_deque_pop(&deque, &job);
  if (popped) job.fn(job.arg);
  return popped;
}

static void *steal_twice(void *unused) {
  struct parcel *previous = NULL;
  for (int i = 0; i < 2; i++) {
    struct filch_job job;
    filch_rcu_enter();
    bool stole = filch_deque_steal(&deque, &job);
    filch_rcu_leave();
    if (!stole) break;
    job.fn(job.arg);
    EXPECT(!previous || previous < (struct parcel *)job.arg);
    previous = job.arg;
  }
  return unused;
}

static void against_two_thieves(size_t pushed_before, void (*owner)(void)) {
  model_explore(false);
  filch_deque_init(&deque, 2, &filch_rcu);
  while (pushed < pushed_before) push();
  pthread_t first = start(steal_twice, NULL), second = start(steal_twice, NULL);
  model_explore(true);
  owner();
  finish(first);
  finish(second);
  model_explore(false);
  while (pop()) {
  }
  for (size_t i = 0; i < pushed; i++) EXPECT(parcels[i].deliveries == 1);
  filch_deque_shrink(&deque);
}

static void pop_all(void) {
  while (pop()) {
  }
  EXPECT(filch_deque_is_empty(&deque));
}

static void last_item(void) { against_two_thieves(1 + model_choose(3), pop_all); }
MODEL_TESTS(deque, last_item, BOUNDED(2, 2), RANDOM(10000))

static void push_and_pop(void) {
  push();
  pop();
  push();
  push();
  pop();
}

static void cells_are_reused(void) { against_two_thieves(1, push_and_pop); }
MODEL_TESTS(deque, cells_are_reused, BOUNDED(2, 1), RANDOM(10000))

static void push_five(void) {
  while (pushed < 5) push();
}

static void growth(void) { against_two_thieves(model_choose(3), push_five); }
MODEL_TESTS(deque, growth, BOUNDED(1, 2), RANDOM(10000))

static void shrink_and_refill(void) {
  pop();
  filch_deque_shrink(&deque);
  push();
  filch_deque_shrink(&deque);
  push();
}

static void shrinking(void) { against_two_thieves(3, shrink_and_refill); }
MODEL_TESTS(deque, shrinking, BOUNDED(1, 2), RANDOM(10000))
