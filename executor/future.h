/* The one future: a word of state, an outcome, and the links that watch it. */
#ifndef FILCH_EXECUTOR_FUTURE_H
#define FILCH_EXECUTOR_FUTURE_H

#include <filch/future.h>

#include "runtime/gate.h"

/* Every change to the state is sequentially consistent, which orders it against the gate. */
enum {
  /* Settling takes these three steps. */
  FUTURE_CLAIMED = 1 << 0,  /* one thread has won the right to write the outcome */
  FUTURE_SETTLED = 1 << 1,  /* it can be read */
  FUTURE_NOTIFIED = 1 << 2, /* the links have been handed over to be notified */

  FUTURE_WATCHED = 1 << 3, /* it may have links */
  FUTURE_LOCKED = 1 << 4,  /* a thread is adding or removing one */

  /* The body. */
  FUTURE_QUEUED = 1 << 5,  /* it counts against an executor's capacity until it is started */
  FUTURE_STARTED = 1 << 6, /* one thread has won the right to run it or drop it */
  FUTURE_DROPPED = 1 << 7, /* by a revocation, which then owes the cleanup */
  FUTURE_SKIPPED = 1 << 8, /* by the thread that could have run it */
  FUTURE_STOPPED = 1 << 9, /* cleanup included */
  FUTURE_INTERRUPTED = 1 << 10,
  FUTURE_BLOCKED = 1 << 11, /* it has slept in a wait that an interrupt must end */
  FUTURE_NO_BODY = FUTURE_STARTED | FUTURE_SKIPPED | FUTURE_STOPPED,

  /* The outcome. */
  FUTURE_CANCELLED = 1 << 12, /* this very future, as opposed to its source */
  FUTURE_FORWARDS = 1 << 13,  /* `value` is the future that owns the value */
  FUTURE_TAKEN = 1 << 14,

  /* With neither, no other thread can cancel it, wait for it or link to it. */
  FUTURE_HANDLE = 1 << 15, /* the first handle is out */
  FUTURE_SHARED = 1 << 16, /* it has been retained */

  /* Fixed when a task is made. */
  FUTURE_CAPTURED = 1 << 17, /* it has a context to release */
  FUTURE_PINS = 1 << 18,     /* it keeps its executor's memory alive */

  /* Stages. */
  FUTURE_INLINE = 1 << 19,
  FUTURE_FOLLOWS = 1 << 20, /* it has composed, and now watches the inner future */

  FUTURE_STATUS = 1 << 21,    /* the unit of six bits that hold the outcome's status */
  FUTURE_REFERENCE = 1 << 27, /* the unit of the remaining bits */
};

struct filch_link;

/* What differs between promises, tasks, stages and the rest. Any member may be unset. */
struct filch_future_kind {
  /* The source of one of its links has settled. */
  void (*notify)(struct filch_link *link);
  /* It has been settled from outside: detach its links and disarm its timer. May be repeated. */
  void (*withdraw)(filch_future *future);
  /* It is about to be freed. */
  void (*dispose)(filch_future *future);
  /* Its sources exist for it alone, so detaching from one cancels that. */
  bool owns_sources;
};

struct filch_future {
  _Atomic uint64_t state;
  struct filch_gate gate; /* opened when it settles, and when its body stops */
  int error;              /* these two are written by whoever has claimed it */
  void *value;
  void (*destroy_value)(void *);
  struct filch_link *links; /* a ring, oldest first; see link.c */
  const struct filch_future_kind *kind;
};

/*
 * The first member of a block of `size` bytes, whose rest is left unset. NULL if short
 * of memory.
 */
void *filch_future_allocate(size_t size, const struct filch_future_kind *kind, uint64_t flags,
                            uint64_t references, void (*destroy_value)(void *));

static inline uint64_t filch_future_flags(const filch_future *future) {
  return LOAD(&future->state, SEQ_CST);
}

static inline bool filch_is_unobserved(uint64_t state) {
  return !(state & (FUTURE_HANDLE | FUTURE_SHARED));
}

/* For the library's own references, which never settle the future or link to it. */
static inline void filch_future_ref(filch_future *future) {
  FETCH_ADD(&future->state, FUTURE_REFERENCE, SEQ_CST);
}
void filch_future_unref(filch_future *future);

/* Of a future that has settled. */
filch_outcome filch_future_outcome(const filch_future *future);

/*
 * Settling. The caller holds a reference, claims, and then settles or forwards. Those leave the
 * links for filch_links_run, which every public call that may settle a future ends with.
 */

static inline bool filch_future_claim(filch_future *future) {
  return !(FETCH_OR(&future->state, FUTURE_CLAIMED, SEQ_CST) & FUTURE_CLAIMED);
}

void filch_future_settle(filch_future *future, filch_outcome outcome);

/* Settles it as `source` has, sharing the value. */
void filch_future_forward(filch_future *future, filch_future *source);

/* The two halves of forwarding, for the clock thread, which leaves the second to another. */
void filch_future_forward_quietly(filch_future *future, filch_future *source);
void filch_future_notify(filch_future *future);

#endif
