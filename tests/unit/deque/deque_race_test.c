// The deque with threads held at the worst moments.
#include <criterion/criterion.h>

#include "deque/deque.h"
#include "runtime/rcu/rcu.h"
#include "tests/support/race.h"
#include "tests/support/tally.h"
#include "tests/support/threads.h"

static struct filch_deque deque;
static atomic_uint *tally;
static size_t pushed;

static void set_up(void) {
  filch_deque_init(&deque, 2, &filch_rcu);
  tally = tally_create(1000);
}

static void push(int jobs) {
  while (jobs-- > 0) {
    cr_assert(filch_deque_push(&deque, (struct filch_job){tally_mark, &tally[pushed++]}));
  }
}

static bool pop(void) {
  struct filch_job job;
  if (!filch_deque_pop(&deque, &job)) return false;
  job.fn(job.arg);
  return true;
}

static void pop_once(void *unused, unsigned index) {
  (void)unused, (void)index;
  pop();
}

static void steal_once(void *unused, unsigned index) {
  (void)unused, (void)index;
  struct filch_job job;
  filch_rcu_enter();
  bool stole = filch_deque_steal(&deque, &job);
  filch_rcu_leave();
  if (stole) job.fn(job.arg);
}

static void drain_and_shrink(void) {
  while (pop()) {
  }
  filch_deque_shrink(&deque);
}

static void check_each_ran_once(void) {
  drain_and_shrink();
  tally_finish(tally, pushed);
}

static void while_thieves_are_held(void (*owner)(void)) {
  set_up();
  push(2);
  struct race_gate *eventcount = race_hold("deque peek", 3);
  struct team *thieves = team_start(3, steal_once, NULL);
  race_await_held(eventcount);
  owner();
  race_release(eventcount);
  team_join(thieves);
  check_each_ran_once();
}

static void grow(void) { push(100); }

static void grow_drain_and_shrink(void) {
  grow();
  drain_and_shrink();
}

static void grow_drain_shrink_and_refill(void) {
  grow_drain_and_shrink();
  push(2);
}

Test(deque_race, held_thieves_outlast_growth) { while_thieves_are_held(grow); }

Test(deque_race, held_thieves_outlast_the_loss_of_the_array) {
  while_thieves_are_held(grow_drain_and_shrink);
}

Test(deque_race, held_thieves_do_not_mistake_a_new_job_for_the_one_they_saw) {
  while_thieves_are_held(grow_drain_shrink_and_refill);
}

Test(deque_race, a_held_pop_stops_no_thief_and_keeps_its_job) {
  set_up();
  push(3);
  struct race_gate *eventcount = race_hold("deque pop", 1);
  struct team *owner = team_start(1, pop_once, NULL);
  race_await_held(eventcount);
  for (int i = 0; i < 3; i++) steal_once(NULL, 0);
  cr_assert(tally[0] == 1 && tally[1] == 1 && tally[2] == 0);
  race_release(eventcount);
  team_join(owner);
  check_each_ran_once();
}

Test(deque_race, a_pop_loses_the_last_job_to_a_thief_that_had_seen_it) {
  set_up();
  push(1);
  struct filch_deque_peek peek;
  cr_assert_eq(filch_deque_peek(&deque, &peek), FILCH_TAKE_JOB);
  struct race_gate *eventcount = race_hold("deque pop", 1);
  struct team *owner = team_start(1, pop_once, NULL);
  race_await_held(eventcount);
  cr_assert(filch_deque_claim(&deque, &peek));
  peek.job.fn(peek.job.arg);
  race_release(eventcount);
  team_join(owner);
  push(1);
  check_each_ran_once();
}
