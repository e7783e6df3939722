/* The one future: a word of state, an outcome, and its listeners. */
#ifndef FILCH_EXECUTOR_FUTURE_FUTURE_H
#define FILCH_EXECUTOR_FUTURE_FUTURE_H

#include <filch/future.h>
#include <stdlib.h>

#include "executor/future/allocator.h"
#include "runtime/base/status.h"
#include "runtime/context/context.h"
#include "runtime/context/flag.h"
#include "runtime/process/hooks.h"

/*
 * Any holder of a reference may change the state. Every change is sequentially consistent: it
 * publishes the outcome to filch_future_flags, and orders settling against a waiter that takes an
 * eventcount ticket and then sets FUTURE_AWAITED.
 */
enum {
  /* The running body's flag reads these two. */
  FUTURE_INTERRUPTED = FILCH_FLAG_RAISED,
  FUTURE_TIMED = FILCH_FLAG_TIMED,

  /* Settling takes these three steps, often at once. */
  FUTURE_CLAIMED = 1 << 2,  /* one thread has won the right to decide the outcome */
  FUTURE_SETTLED = 1 << 3,  /* it can be read */
  FUTURE_NOTIFIED = 1 << 4, /* the listeners have been handed over to be notified */

  FUTURE_HAS_LISTENERS = 1 << 5, /* it may have listeners */
  FUTURE_LOCKED = 1 << 6,        /* a thread is adding or removing one */

  FUTURE_AWAITED = 1 << 7,  /* a thread may be asleep at its eventcount, or be on its waitlist */
  FUTURE_TRACED = 1 << 8,   /* a helper (a waiter that runs tasks) may sleep at a source of it */
  FUTURE_SEARCHED = 1 << 9, /* a helper with no other worker left has looked at it */

  /* The body. The first two are set together, by whoever queues it. */
  FUTURE_QUEUED = 1 << 10,  /* its body takes a place in a queue until it is started */
  FUTURE_METERED = 1 << 11, /* that queue is bounded */
  FUTURE_STARTED = 1 << 12, /* one thread has won the right to run it or drop it */
  FUTURE_DROPPED = 1 << 13, /* by a revocation, which then owes the cleanup */
  FUTURE_SKIPPED = 1 << 14, /* by the thread that could have run it */
  FUTURE_STOPPED = 1 << 15, /* cleanup included */
  FUTURE_NO_BODY = FUTURE_STARTED | FUTURE_SKIPPED | FUTURE_STOPPED,

  /* The outcome. */
  FUTURE_CANCELLED = 1 << 16, /* this very future, as opposed to its source */
  FUTURE_FORWARDS = 1 << 17,  /* its value is that of `carrier` */
  FUTURE_TAKEN = 1 << 18,     /* the user has taken over its value */

  /* With neither it is unobserved: no other thread can cancel it, wait for it or listen to it. */
  FUTURE_HANDLE = 1 << 19, /* the first handle is out */
  FUTURE_SHARED = 1 << 20, /* it has been retained */

  /* Fixed when it is made. */
  FUTURE_BARE = 1 << 21,     /* no cleanup or hook follows its body */
  FUTURE_DISPOSES = 1 << 22, /* its kind's `dispose` is to be called */

  /* Stages. */
  FUTURE_INLINE = 1 << 23,
  FUTURE_FOLLOWS = 1 << 24, /* it has composed, and listens to the inner future */
};

/* The units of the fields above the flags. */
#define FUTURE_STATUS ((uint64_t)1 << 25)
#define FUTURE_GENERATION ((uint64_t)1 << 30)
#define FUTURE_REFERENCE ((uint64_t)1 << 35)

struct filch_listener;

/* One look through a future's inputs for a task that only the waiter could run. */
struct filch_input_search {
  uint64_t number;
  bool (*is_runnable)(const void *home, filch_future *future);
  const void *home;
};

/* What differs between promises, tasks, stages and the rest. Any member may be unset. */
struct filch_future_kind {
  /* Of the whole object, if that is fixed and the allocator is to cache it. */
  size_t size;
  /* The source of one of its listeners has settled. */
  void (*notify)(struct filch_listener *listener);
  /* It has been revoked: detach its listeners and disarm its timer. May be called twice. */
  void (*withdraw)(filch_future *future);
  /* It is about to be freed. */
  void (*dispose)(filch_future *future);
  /* Takes the place of the compare-and-swap that revokes it, while its body is queued. */
  bool (*revoke_queued)(filch_future *future, uint64_t *state, uint64_t next);
  void (*clean_up)(filch_future *future); /* after a revocation has dropped its body */
  /* Its sources exist for it alone, so detaching from one cancels that. */
  bool owns_sources;
  /* The offset of the listener without whose source it cannot settle, if it has one. */
  size_t needed_listener;
  /*
   * For one that has several: a reference to the next pending input from `*next` on, or NULL. It
   * gives each search its inputs only once, however many ways lead there.
   */
  filch_future *(*next_input)(filch_future *future, size_t *next,
                              const struct filch_input_search *search);
  bool is_race;    /* one of those inputs is enough */
  bool calls_back; /* `notify` may call a function of the user's */
};

struct filch_future {
  _Atomic uint64_t state;
  /* Written by whoever runs the body, or else by the claimer. A revocation leaves them alone. */
  union {
    void *value;
    int error;
    int64_t scratch; /* until it settles */
  };
  filch_future *carrier; /* owns the value if FUTURE_FORWARDS; written by the claimer */
  void (*destroy_value)(void *);
  struct filch_listener *listeners; /* a ring, oldest first; changed under FUTURE_LOCKED */
  const struct filch_future_kind *kind;
};

/* A future records the low bits of the process's generation. */
#define FUTURE_GENERATIONS (FUTURE_REFERENCE / FUTURE_GENERATION)

/* Sanitizers must see each future's birth and death. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define FILCH_IS_CACHED(kind) false
#else
#define FILCH_IS_CACHED(kind) ((kind)->size > 0)
#endif

/* Makes the first member of a block of `size` bytes. NULL if short of memory. */
static inline void *filch_future_allocate(size_t size, const struct filch_future_kind *kind,
                                          uint64_t flags, uint64_t references,
                                          void (*destroy_value)(void *)) {
  filch_future *future = FILCH_IS_CACHED(kind) ? filch_block_take(size) : malloc(size);
  if (UNLIKELY(!future)) return NULL;
  uint64_t generation = filch_process_generation % FUTURE_GENERATIONS;
  atomic_init(&future->state,
              flags + generation * FUTURE_GENERATION + references * FUTURE_REFERENCE);
  future->destroy_value = destroy_value;
  future->listeners = NULL;
  future->kind = kind;
  return future;
}

static inline uint64_t filch_future_flags(const filch_future *future) {
  return LOAD(&future->state, SEQ_CST);
}

/* Whether it was made before a fork() of which this process is the child. */
static inline bool filch_is_from_parent(uint64_t state) {
  return UNLIKELY((state / FUTURE_GENERATION ^ filch_process_generation) % FUTURE_GENERATIONS);
}

/* For the future that a public call is given as its argument `name`. */
static inline filch_status filch_future_check(const filch_future *future, const char *name) {
  if (UNLIKELY(!future)) return filch_fail_null(name);
  return filch_is_from_parent(LOAD(&future->state, RELAXED)) ? filch_fail(FILCH_INHERITED)
                                                             : FILCH_OK;
}

static inline bool filch_is_queued(uint64_t state) {
  return (state & (FUTURE_QUEUED | FUTURE_STARTED)) == FUTURE_QUEUED;
}

static inline bool filch_is_running(uint64_t state) {
  return (state & (FUTURE_STARTED | FUTURE_STOPPED)) == FUTURE_STARTED;
}

static inline bool filch_is_unobserved(uint64_t state) {
  return !(state & (FUTURE_HANDLE | FUTURE_SHARED));
}

/* For the library's own references, whose holders neither cancel the future nor listen to it. */
static inline void filch_future_ref(filch_future *future) {
  FETCH_ADD(&future->state, FUTURE_REFERENCE, SEQ_CST);
}
void filch_future_unref(filch_future *future);

/* Whether the calling code is its body, or something that its body is waiting for. */
static inline bool filch_future_is_callers(const filch_future *future) {
  return filch_is_running(filch_future_flags(future)) && filch_caller_is_in_task(&future->state);
}

static inline filch_status filch_status_in(uint64_t state) {
  return (filch_status)(state % FUTURE_GENERATION / FUTURE_STATUS);
}

/* These two are for a future that has settled. */
static inline filch_future *filch_future_owner_of_value(filch_future *future) {
  return filch_future_flags(future) & FUTURE_FORWARDS ? future->carrier : future;
}

static inline filch_outcome filch_future_outcome(const filch_future *future) {
  uint64_t state = filch_future_flags(future);
  assert(state & FUTURE_SETTLED);
  filch_outcome outcome = {.status = filch_status_in(state)};
  if (outcome.status == FILCH_TASK_FAILED) outcome.error = future->error;
  if (!outcome.status) outcome.value = (state & FUTURE_FORWARDS ? future->carrier : future)->value;
  return outcome;
}

/* Of a function that has returned `error` and `result`. */
static inline filch_outcome filch_outcome_of_call(int error, void *result) {
  return error ? (filch_outcome){.status = FILCH_TASK_FAILED, .error = error}
               : (filch_outcome){.value = result};
}

/*
 * Settling. The caller holds a reference, claims, and then settles or forwards. Those leave the
 * listeners for filch_listeners_run, which every public call that may settle a future ends with.
 */

static inline bool filch_future_claim(filch_future *future) {
  return !(FETCH_OR(&future->state, FUTURE_CLAIMED, SEQ_CST) & FUTURE_CLAIMED);
}

void filch_future_settle(filch_future *future, filch_outcome outcome);

/* Settles it as `source` has, sharing the value. */
void filch_future_forward(filch_future *future, filch_future *source);

/* The same in two halves. The clock thread does the first, which runs no user code. */
void filch_future_forward_quietly(filch_future *future, filch_future *source);
void filch_future_notify(filch_future *future);

/* Settles, and gives up the caller's reference. */
void filch_future_settle_and_unref(filch_future *future, filch_outcome outcome);

/*
 * For whoever has started a bare body: claims, settles, stops and gives up its reference, as a rule
 * in one compare-and-swap. If it was revoked meanwhile, the value is destroyed.
 */
void filch_future_finish(filch_future *future, filch_outcome outcome);

/* Says that the body has stopped. */
void filch_future_stop(filch_future *future);

/* Revoking, in cancel.c: settling it from outside, as a cancel or a timeout does. */

/*
 * Claims the future and sets `flags`. A body that has not started never will, and its place in the
 * queue is free at once. Runs no user code. False, with nothing changed, if it was claimed already.
 */
bool filch_future_revoke(filch_future *future, uint64_t flags);

/* The same, and settles it as cancelled. Also false if its body has started. */
bool filch_future_cancel_unstarted(filch_future *future);

/* For whoever revoked it, once it is settled: cleans up a dropped body and withdraws the future. */
void filch_future_wind_up(filch_future *future);

/* All of it: revokes, settles with `status` and winds up. */
bool filch_future_abort(filch_future *future, filch_status status, uint64_t flags);

/*
 * For helpers, which also depend on futures other than the one that they sleep at. A changer counts
 * and then wakes; a helper joins `waiters` and then reads the count. Both are sequentially
 * consistent, so one sees the other.
 */
extern struct filch_graph_changes {
  struct filch_waitlist waiters;
  _Atomic uint64_t revocations; /* of futures that are FUTURE_TRACED */
  _Atomic uint64_t to_searched; /* changes to those that are FUTURE_SEARCHED */
} filch_graph_changes __attribute__((visibility("hidden")));

/* A future that is FUTURE_AWAITED has been queued, turned to another source or lost an input. */
void filch_future_note_change(const filch_future *future, uint64_t state);

static inline void filch_graph_count(_Atomic uint64_t *changes) {
  FETCH_ADD(changes, 1, SEQ_CST);
  filch_waitlist_wake(&filch_graph_changes.waiters, NULL);
}

#endif
