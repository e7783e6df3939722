/* How one future, the owner, watches another, the source. */
#ifndef FILCH_EXECUTOR_LINK_H
#define FILCH_EXECUTOR_LINK_H

#include "executor/future.h"

/*
 * An attached link holds a reference to its owner, and passes that to whichever comes: its
 * notification, or a detach that succeeds. Its reference to the source goes to whoever takes it.
 */
struct filch_link {
  struct filch_link *next, *previous;
  _Atomic(filch_future *) source;
  filch_future *owner;
};

static inline void filch_link_init(struct filch_link *link, filch_future *owner) {
  atomic_init(&link->source, NULL);
  link->owner = owner;
}

/* Takes over a handle to `source`. If that has settled, the link waits for filch_links_run. */
void filch_link_attach(struct filch_link *link, filch_future *source);

/* The same for an owner that may be withdrawn meanwhile. */
void filch_link_follow(struct filch_link *link, filch_future *source);

/* NULL if another thread has taken it. */
static inline filch_future *filch_link_take_source(struct filch_link *link) {
  return EXCHANGE(&link->source, NULL, SEQ_CST);
}

/* The same for a stage, which is spared the exchange when nobody can withdraw it. */
static inline filch_future *filch_link_take_stage_source(struct filch_link *link) {
  uint64_t state = filch_future_flags(link->owner);
  /* One that was cancelled while it composed is still withdrawn by the composing thread. */
  bool is_alone = filch_is_unobserved(state) && !(state & FUTURE_CLAIMED);
  filch_future *source = is_alone ? LOAD(&link->source, RELAXED) : filch_link_take_source(link);
  RACE_POINT("stage takes source");
  if (is_alone) STORE(&link->source, NULL, RELAXED);
  return source;
}

/* Lets go of the source. True if the link will not be notified after all. */
bool filch_link_detach(struct filch_link *link);

/* The links that the calling thread has yet to notify. */
struct filch_due_links {
  struct filch_link *first, *last;
  bool is_running;
};
extern _Thread_local struct filch_due_links filch_due __attribute__((tls_model("initial-exec")));

/* Puts a ring of links, which may be NULL, on that list. */
void filch_links_enqueue(struct filch_link *ring);

/*
 * Notifies those added since the current notification began, or all. For a thread about to wait,
 * since it may be waiting for one of them.
 */
void filch_links_flush(void);

/* Notifies them unless a caller further up is doing so: depth stays constant. */
static inline void filch_links_run(void) {
  if (filch_due.first && !filch_due.is_running) filch_links_flush();
}

#endif
