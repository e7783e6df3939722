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

/* Lets go of the source. True if the link will not be notified after all. */
bool filch_link_detach(struct filch_link *link);

/* Puts a ring of links, which may be NULL, on the calling thread's list. */
void filch_links_enqueue(struct filch_link *ring);

/* Notifies the links on that list, unless a caller further up is doing so: depth stays constant. */
void filch_links_run(void);

/* Even then, notifies those added since the current notification began. For a thread about to wait,
 * since it may be waiting for one of them. */
void filch_links_flush(void);

#endif
