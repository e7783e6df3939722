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

/* Added to `source` while a thread is borrowing it. */
#define FILCH_LINK_LENT ((uintptr_t)1)

/* NULL if another thread has taken it. */
static inline filch_future *filch_link_take_source(struct filch_link *link) {
  uintptr_t word = (uintptr_t)EXCHANGE(&link->source, NULL, SEQ_CST);
  RACE_POINT("link source taken");
  filch_future *source = (filch_future *)(word & ~FILCH_LINK_LENT);
  if (UNLIKELY(word & FILCH_LINK_LENT)) filch_future_ref(source); /* for the borrower */
  return source;
}

/* A new reference to the source, or NULL if it has been taken. It delays nobody who takes it. */
filch_future *filch_link_borrow_source(struct filch_link *link);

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
