/* Retired blocks, and the thread that frees them. grace.c has the read sections. */
#include "runtime/rcu/rcu.h"

#include "runtime/os/clock.h"
#include "runtime/os/memory.h"
#include "runtime/os/roster.h"
#include "runtime/os/thread.h"
#include "runtime/process/hooks.h"
#include "runtime/rcu/grace_period.h"
#include "runtime/sync/eventcount.h"
#include "runtime/sync/parker.h"

/* How long retired blocks gather, so that a burst costs one thread and few grace periods. */
#define BATCH_TIME (10 * MILLISECONDS)
#define STACK_SIZE ((size_t)1 << 20)

static _Atomic(struct filch_rcu_head *) retired;
static _Atomic bool collecting;
static struct filch_parker hurry;
static struct filch_eventcount collected;

const struct filch_reclaimer filch_rcu = {filch_rcu_enter, filch_rcu_leave, filch_rcu_defer_free};

static struct filch_rcu_head *take_batch(void) {
  return EXCHANGE(&retired, NULL, ACQUIRE); /* from filch_rcu_defer_free */
}

static void free_blocks(struct filch_rcu_head *block) {
  while (block) {
    struct filch_rcu_head *next = block->next;
    filch_free_to_system(block);
    block = next;
  }
}

static void free_batch(void) {
  struct filch_rcu_head *batch = take_batch();
  filch_grace_await();
  free_blocks(batch);
}

/* Stopping writes `collecting` and then reads `retired`; filch_rcu_defer_free does the reverse. */

static bool begin_collecting(void) {
  return !LOAD(&collecting, SEQ_CST) && !EXCHANGE(&collecting, true, SEQ_CST);
}

static void stop_collecting(void) {
  STORE(&collecting, false, SEQ_CST);
  filch_eventcount_notify(&collected);
}

/* Runs for as long as there is something to free. */
static void *collect(void *unused) {
  filch_thread_begin("filch-reclaim");
  filch_roster_follow(NULL);
  filch_thread_finish(NULL);
  do {
    filch_park(&hurry, filch_clock_now() + BATCH_TIME);
    free_batch();
    stop_collecting();
  } while (LOAD(&retired, SEQ_CST) && begin_collecting());
  return unused;
}

void filch_rcu_defer_free(struct filch_rcu_head *block) {
  block->next = LOAD(&retired, RELAXED);
  while (!CAS(&retired, &block->next, block, SEQ_CST, RELAXED)) {
  }
  if (filch_process_is_finalising() || !begin_collecting()) return;
  pthread_t collector;
  if (filch_thread_start(&collector, STACK_SIZE, NULL, collect, NULL) == 0) return;
  /* The process may be at its limit for good. What this leaves goes with a later retirement. */
  if (filch_grace_may_await()) free_batch();
  stop_collecting();
}

/* Every other thread has ended by now, so there is no reader to wait for. */
static void release(void) {
  for (uint32_t ticket; ticket = filch_eventcount_ticket(&collected), !begin_collecting();) {
    filch_unpark(&hurry);
    filch_eventcount_wait(&collected, ticket, FILCH_FOREVER);
  }
  free_blocks(take_batch());
  stop_collecting();
}

/* The blocks stay listed, and go with the child's first batch. */
static void restart(void) {
  STORE(&collecting, false, RELAXED);
  hurry = (struct filch_parker){0};
  filch_grace_in_child();
}

FILCH_MODULE(RCU, .before_fork = filch_grace_before_fork, .in_parent = filch_grace_in_parent,
             .in_child = restart, .release = release)
