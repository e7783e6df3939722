/* How one future, the owner, is told that another, the source, has settled. */
#ifndef FILCH_EXECUTOR_FUTURE_LISTENER_H
#define FILCH_EXECUTOR_FUTURE_LISTENER_H

#include "executor/future/future.h"

/*
 * An attached listener holds a reference to its owner, and passes that to whichever comes: its
 * notification, or a detach that succeeds. Its reference to the source goes to whoever takes it.
 */
struct filch_listener {
  struct filch_listener *next, *previous; /* in the source's ring, and then in a due list */
  _Atomic(filch_future *) source;         /* set by the attacher, cleared by the taker */
  filch_future *owner;
};

static inline void filch_listener_init(struct filch_listener *listener, filch_future *owner) {
  atomic_init(&listener->source, NULL);
  listener->owner = owner;
}

/* NULL if its kind has none. */
static inline struct filch_listener *filch_needed_listener(filch_future *owner) {
  size_t offset = owner->kind->needed_listener;
  return offset ? (struct filch_listener *)(void *)((char *)owner + offset) : NULL;
}

/* Takes over a handle to `source`. If that has settled, the listener is due at once. */
void filch_listener_attach(struct filch_listener *listener, filch_future *source);

/* The same for an owner that may be withdrawn meanwhile. */
void filch_listener_follow(struct filch_listener *listener, filch_future *source);

/* Added to `source` while a thread is borrowing it. */
#define FILCH_LISTENER_LENT ((uintptr_t)1)

/* In `source` while its taker is adding a reference for the borrower. */
#define FILCH_LISTENER_TAKING ((filch_future *)FILCH_LISTENER_LENT)

/* NULL if another thread has taken it. Sequentially consistent: see filch_listener_follow. */
static inline filch_future *filch_listener_take_source(struct filch_listener *listener) {
  filch_future *word = LOAD(&listener->source, SEQ_CST), *next;
  do {
    if (!word || word == FILCH_LISTENER_TAKING) return NULL;
    next = (uintptr_t)word & FILCH_LISTENER_LENT ? FILCH_LISTENER_TAKING : NULL;
  } while (!CAS(&listener->source, &word, next, SEQ_CST, SEQ_CST));
  RACE_POINT("listener source taken");
  if (LIKELY(!next)) return word;
  filch_future *source = (filch_future *)((uintptr_t)word - FILCH_LISTENER_LENT);
  filch_future_ref(source);
  STORE(&listener->source, NULL, SEQ_CST); /* tells the borrower that the reference is there */
  return source;
}

/* A new reference to the source, or NULL if it has been taken. It delays nobody who takes it. */
filch_future *filch_listener_borrow_source(struct filch_listener *listener);

/* Lets go of the source. True if the listener will not be notified after all. */
bool filch_listener_detach(struct filch_listener *listener);

/* The rest is in dispatch.c. */

/* The listeners that the calling thread has yet to notify. */
struct filch_due_listeners {
  struct filch_listener *first, *last;
  bool is_running;
};
extern _Thread_local struct filch_due_listeners filch_due
    __attribute__((tls_model("initial-exec")));

/* Puts a ring of listeners, which may be NULL, on that list. */
void filch_listeners_enqueue(struct filch_listener *ring);

/* After a change has added `steps` to `state`: wakes the waiters, and makes the listeners due. */
static inline void filch_future_announce(filch_future *future, uint64_t state, uint64_t steps) {
  assert(!(state & steps & (FUTURE_SETTLED | FUTURE_NOTIFIED | FUTURE_STOPPED)));
  assert(!(steps & FUTURE_NOTIFIED) || ((state | steps) & FUTURE_SETTLED));
  RACE_POINT("future settled");
  if (state & FUTURE_AWAITED) filch_eventcount_notify(filch_eventcount_at(future));
  /* If the ring is locked, unlock_listeners sees FUTURE_NOTIFIED and does this instead. */
  if ((steps & FUTURE_NOTIFIED) &&
      (state & (FUTURE_HAS_LISTENERS | FUTURE_LOCKED)) == FUTURE_HAS_LISTENERS) {
    filch_listeners_enqueue(future->listeners);
  }
}

/* Notifies the due listeners. From the first that a filter refuses, the callback pool does. */
typedef bool filch_listener_filter(struct filch_listener *listener, void *context);
void filch_listeners_flush_while(filch_listener_filter *may_notify, void *context);

/* For a thread about to wait, since it may be waiting for one of its own due listeners. */
static inline void filch_listeners_flush(void) {
  if (filch_due.first) filch_listeners_flush_while(NULL, NULL);
}

/* Whether other listeners wait their turn behind the callback that the caller is part of. */
bool filch_listeners_are_held_back(void);

/* Notifies them unless a caller further up is doing so: depth stays constant. */
static inline void filch_listeners_run(void) {
  if (filch_due.first && !filch_due.is_running) filch_listeners_flush_while(NULL, NULL);
}

/* Has the callback pool run `fn(a, b)`, off the caller's locks. False if no memory or thread. */
bool filch_hand_over(void (*fn)(void *a, void *b), void *a, void *b);

#endif
