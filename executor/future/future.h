/* The one future: a word of state, an outcome, and the listeners that watch it. */
#ifndef FILCH_EXECUTOR_FUTURE_FUTURE_H
#define FILCH_EXECUTOR_FUTURE_FUTURE_H

#include <filch/future.h>
#include <stdlib.h>

#include "executor/future/allocator.h"
#include "runtime/base/status.h"
#include "runtime/context/context.h"
#include "runtime/context/flag.h"
#include "runtime/process/hooks.h"

/* Every change to the state is sequentially consistent, which orders it against the eventcount. */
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
  FUTURE_TRACED = 1 << 8,   /* a helper may be asleep at one of its sources */
  FUTURE_SEARCHED = 1 << 9, /* a helper with no other worker left has looked at it */

  /* The body. */
  FUTURE_QUEUED = 1 << 10,  /* it counts against a queue's capacity until it is started */
  FUTURE_METERED = 1 << 11, /* that capacity was bounded */
  FUTURE_STARTED = 1 << 12, /* one thread has won the right to run it or drop it */
  FUTURE_DROPPED = 1 << 13, /* by a revocation, which then owes the cleanup */
  FUTURE_SKIPPED = 1 << 14, /* by the thread that could have run it */
  FUTURE_STOPPED = 1 << 15, /* cleanup included */
  FUTURE_NO_BODY = FUTURE_STARTED | FUTURE_SKIPPED | FUTURE_STOPPED,

  /* The outcome. */
  FUTURE_CANCELLED = 1 << 16, /* this very future, as opposed to its source */
  FUTURE_FORWARDS = 1 << 17,  /* its value is that of `carrier` */
  FUTURE_TAKEN = 1 << 18,

  /* With neither, no other thread can cancel it, wait for it or listener to it. */
  FUTURE_HANDLE = 1 << 19, /* the first handle is out */
  FUTURE_SHARED = 1 << 20, /* it has been retained */

  /* Fixed when it is made. */
  FUTURE_BARE = 1 << 21,     /* no cleanup or hook follows its body */
  FUTURE_DISPOSES = 1 << 22, /* its kind's `dispose` is to be called */

  /* Stages. */
  FUTURE_INLINE = 1 << 23,
  FUTURE_FOLLOWS = 1 << 24, /* it has composed, and now watches the inner future */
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
  /* Of the whole object, if that is fixed and the recycler is to keep it. */
  size_t size;
  /* The source of one of its listeners has settled. */
  void (*notify)(struct filch_listener *listener);
  /* It has been settled from outside: detach its listeners and disarm its timer. May be repeated.
   */
  void (*withdraw)(filch_future *future);
  /* It is about to be freed. */
  void (*dispose)(filch_future *future);
  /* These two are for one with a body. The first is the compare-and-swap that revokes a queued one.
   */
  bool (*revoke_queued)(filch_future *future, uint64_t *state, uint64_t next);
  void (*clean_up)(filch_future *future);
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
  /* These are the body's, or else the claimer's. A revocation leaves them alone. */
  union {
    void *value;
    int error;
    int64_t scratch; /* until it settles */
  };
  filch_future *carrier; /* the claimer's */
  void (*destroy_value)(void *);
  struct filch_listener *listeners; /* a ring, oldest first; see listener.c */
  const struct filch_future_kind *kind;
};

/* A future records the low bits of the process's generation. */
#define FUTURE_GENERATIONS (FUTURE_REFERENCE / FUTURE_GENERATION)

/* Sanitizers must see each future's birth and death. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define FILCH_RECYCLES(kind) false
#else
#define FILCH_RECYCLES(kind) ((kind)->size > 0)
#endif

/* The first member of a block of `size` bytes, whose rest is left unset. NULL if short of memory.
 */
static inline void *filch_future_allocate(size_t size, const struct filch_future_kind *kind,
                                          uint64_t flags, uint64_t references,
                                          void (*destroy_value)(void *)) {
  filch_future *future = FILCH_RECYCLES(kind) ? filch_block_take(size) : malloc(size);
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
static inline bool filch_is_parents(uint64_t state) {
  return UNLIKELY((state / FUTURE_GENERATION ^ filch_process_generation) % FUTURE_GENERATIONS);
}

/* For the future that a public call is given as its argument `name`. */
static inline filch_status filch_future_check(const filch_future *future, const char *name) {
  if (UNLIKELY(!future)) return filch_fail_null(name);
  return filch_is_parents(LOAD(&future->state, RELAXED)) ? filch_fail(FILCH_INHERITED) : FILCH_OK;
}

static inline bool filch_is_unobserved(uint64_t state) {
  return !(state & (FUTURE_HANDLE | FUTURE_SHARED));
}

/* For the library's own references, which never settle the future or listener to it. */
static inline void filch_future_ref(filch_future *future) {
  FETCH_ADD(&future->state, FUTURE_REFERENCE, SEQ_CST);
}
void filch_future_unref(filch_future *future);

/* Whether the calling code is its body, or something that its body is waiting for. */
static inline bool filch_future_is_callers(const filch_future *future) {
  bool is_running =
      (filch_future_flags(future) & (FUTURE_STARTED | FUTURE_STOPPED)) == FUTURE_STARTED;
  return is_running && filch_caller_is_in_task(&future->state);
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

/*
 * The same in two halves, for the clock thread, which leaves the second to another. A running body
 * is not disturbed.
 */
void filch_future_forward_quietly(filch_future *future, filch_future *source);
void filch_future_notify(filch_future *future);

/* Settles, and gives up the caller's reference. */
void filch_future_settle_and_unref(filch_future *future, filch_outcome outcome);

/*
 * For whoever has started a bare body: claims, settles, stops and gives up its reference, as a rule
 * in one exchange. If it was revoked meanwhile, the value is destroyed.
 */
void filch_future_finish(filch_future *future, filch_outcome outcome);

/* Says that the body has stopped. */
void filch_future_stop(filch_future *future);

/* After adding `steps` to what was `state`: wakes the waiters and hands over the listeners. */
void filch_future_announce(filch_future *future, uint64_t state, uint64_t steps);

#endif
