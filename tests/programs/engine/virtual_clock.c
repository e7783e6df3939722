// For the library with race points: a thread moves its clock a millisecond at a time, and other
// threads dawdle at random.
#include "tests/support/virtual_clock.h"

#include <pthread.h>

#include "tests/programs/engine/clock.h"
#include "tests/programs/engine/verdict.h"
#include "tests/support/race.h"

// The time stands still meanwhile. Only a thread that has won the race to settle needs any of this.
#define SETTLING_TIME (5 * SECOND)

static struct deadline {
  struct node *node;
  int64_t time;
  filch_future *_Atomic future;
} deadlines[MAX_NODES + 1];

static pthread_t ticker;
static atomic_bool is_stopping;

static bool is_pending(filch_future *future) {
  return filch_future_state_of(future) == FILCH_FUTURE_PENDING;
}

static void tick(void) {
  // Only a timer that was armed before the clock moves is sure to expire as it does.
  filch_future *armed[LENGTH(deadlines)];
  for (size_t i = 0; i < LENGTH(deadlines); i++) armed[i] = deadlines[i].future;
  advance_ms(1);
  for (size_t i = 0; i < LENGTH(deadlines); i++) {
    if (!armed[i] || deadlines[i].time > filch_now()) continue;
    for (int64_t limit = now_ns() + SETTLING_TIME; is_pending(armed[i]) && now_ns() < limit;) {
      note_progress();
      sleep_for(50 * MICROSECOND);
    }
    EXPECT(!is_pending(armed[i]), FAULT_DEADLINE, deadlines[i].node, "it outlasted its timeout");
    deadlines[i].future = NULL;
    filch_future_release(armed[i]);
    repay();
  }
}

static void *keep_ticking(void *unused) {
  for (; !is_stopping; tick()) sleep_for(150 * MICROSECOND);
  return unused;
}

void clock_start(void) {
  race_delay_randomly(16);
  stop_clock();
  CHECK(pthread_create(&ticker, NULL, keep_ticking, NULL) == 0);
}

void clock_stop(void) {
  is_stopping = true;
  pthread_join(ticker, NULL);
}

void expect_settled_within(struct node *node, filch_future *future, int64_t timeout_ns) {
  struct deadline *deadline = &deadlines[node->id];
  owe();
  deadline->node = node;
  deadline->time = filch_now() + timeout_ns;
  deadline->future = filch_future_retain(future);
}
