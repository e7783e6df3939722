// What the single-threaded tests of the deque and the queue share.
#ifndef FILCH_TESTS_UNIT_DEQUE_CONTAINERS_H
#define FILCH_TESTS_UNIT_DEQUE_CONTAINERS_H

#include <stdlib.h>

#include "deque/job.h"
#include "deque/reclaimer.h"
#include "tests/support/pools.h"

// Both words depend on the number, so that a torn job shows.
static inline struct filch_job job_numbered(uintptr_t number) {
  return (struct filch_job){number % 2 ? do_nothing : latch_wait, (void *)number};
}

static inline uintptr_t number_of(struct filch_job job) {
  CHECK(job.fn == job_numbered((uintptr_t)job.arg).fn);
  return (uintptr_t)job.arg;
}

// A reclaimer that frees at the first moment the rules allow, for AddressSanitizer to watch.
static struct {
  unsigned open_sections;
  struct filch_rcu_head *waiting;
  long retired;
} eager_state;

static inline void eager_enter(void) { eager_state.open_sections++; }

static inline void eager_leave(void) {
  CHECK(eager_state.open_sections > 0);
  if (--eager_state.open_sections > 0) return;
  for (struct filch_rcu_head *block; (block = eager_state.waiting) != NULL; free(block)) {
    eager_state.waiting = block->next;
  }
}

static inline void eager_retire(struct filch_rcu_head *block) {
  eager_enter();
  block->next = eager_state.waiting;
  eager_state.waiting = block;
  eager_state.retired++;
  eager_leave();
}

static const struct filch_reclaimer eager = {eager_enter, eager_leave, eager_retire,
                                             filch_cpu_relax};

#endif
