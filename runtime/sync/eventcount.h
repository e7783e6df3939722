/* Where any number of threads sleep until a condition may have changed. */
#ifndef FILCH_RUNTIME_SYNC_EVENTCOUNT_H
#define FILCH_RUNTIME_SYNC_EVENTCOUNT_H

#include "runtime/os/futex.h"

/* Zeroed, it has no sleepers. */
struct filch_eventcount {
  _Atomic uint32_t word; /* sleepers make it odd, and a notifier adds one to make it even */
};

/* A sleeper takes a ticket, looks at its condition once more, and only then waits. */
static inline uint32_t filch_eventcount_ticket(struct filch_eventcount *eventcount) {
  return FETCH_OR(&eventcount->word, 1, SEQ_CST) | 1; /* against filch_eventcount_notify */
}

static inline bool filch_eventcount_wait(struct filch_eventcount *eventcount, uint32_t ticket,
                                         int64_t deadline) {
  assert(ticket & 1);
  return filch_futex_wait(&eventcount->word, ticket, deadline);
}

/* Call after a sequentially consistent change to the condition. Without sleepers it is one load. */
static inline void filch_eventcount_notify(struct filch_eventcount *eventcount) {
  uint32_t word = GLANCE(&eventcount->word, SEQ_CST); /* against filch_eventcount_ticket */
  if (UNLIKELY(word & 1) && CAS(&eventcount->word, &word, word + 1, SEQ_CST, RELAXED)) {
    filch_futex_wake(&eventcount->word);
  }
}

#endif
