#include "runtime/rcu.h"

#include <urcu/urcu-bp.h>

#include "runtime/os/barrier.h"
#include "runtime/os/clock.h"
#include "runtime/os/memory.h"
#include "runtime/os/thread.h"
#include "runtime/parker.h"

/* ThreadSanitizer cannot see inside liburcu. These exist only in a program that runs under it. */
__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);
static char grace_period;

/* How long retired blocks gather, so that a burst costs one thread and few grace periods. */
#define BATCH_TIME (10 * MILLISECONDS)
#define STACK_SIZE ((size_t)1 << 20)

static _Atomic(struct filch_retired *) retired;
static _Atomic bool collecting;

const struct filch_reclaimer filch_rcu = {filch_rcu_enter, filch_rcu_leave, filch_rcu_retire};

void filch_rcu_enter(void) { urcu_bp_read_lock(); }

void filch_rcu_leave(void) {
  if (__tsan_release) __tsan_release(&grace_period);
  urcu_bp_read_unlock();
}

/* Set by liburcu as it loads. If the kernel refuses the call after that, liburcu aborts. */
extern int urcu_bp_has_sys_membarrier;

static bool can_synchronize(void) {
  filch_barrier_prepare();
  return !urcu_bp_has_sys_membarrier || filch_barrier();
}

static void free_batch(void) {
  struct filch_retired *block = EXCHANGE(&retired, NULL, ACQUIRE); /* from filch_rcu_retire */
  urcu_bp_synchronize_rcu();
  if (__tsan_acquire) __tsan_acquire(&grace_period);
  while (block) {
    struct filch_retired *next = block->next;
    filch_free_to_system(block);
    block = next;
  }
}

/* Runs for as long as there is something to free. */
static void *collect(void *unused) {
  pthread_setname_np(pthread_self(), "filch-reclaim");
  urcu_bp_register_thread(); /* keeps liburcu's registry mapped if the process exits meanwhile */
  do {
    struct filch_parker nobody_wakes = {0};
    filch_park(&nobody_wakes, filch_clock_now() + BATCH_TIME);
    if (!can_synchronize()) break; /* `collecting` stays set, and the blocks are kept for good */
    free_batch();
    /* This writes `collecting` and reads `retired`; filch_rcu_retire does the reverse. */
    STORE(&collecting, false, SEQ_CST);
  } while (LOAD(&retired, SEQ_CST) && !EXCHANGE(&collecting, true, SEQ_CST));
  return unused;
}

void filch_rcu_retire(struct filch_retired *block) {
  block->next = LOAD(&retired, RELAXED);
  while (!CAS(&retired, &block->next, block, SEQ_CST, RELAXED)) {
  }
  if (LOAD(&collecting, SEQ_CST) || EXCHANGE(&collecting, true, SEQ_CST)) return;
  pthread_t collector;
  if (filch_thread_start(&collector, STACK_SIZE, NULL, collect, NULL) == 0) {
    pthread_detach(collector);
  } else {
    STORE(&collecting, false, RELAXED); /* the next retirement tries again */
  }
}
