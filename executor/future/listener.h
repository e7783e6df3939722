/* How one future, the owner, watches another, the source. */
#ifndef FILCH_EXECUTOR_FUTURE_LISTENER_H
#define FILCH_EXECUTOR_FUTURE_LISTENER_H

#include "executor/future/future.h"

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

/* NULL if its kind has none. */
static inline struct filch_link *filch_needed_link(filch_future *owner) {
  size_t offset = owner->kind->needed_link;
  return offset ? (struct filch_link *)(void *)((char *)owner + offset) : NULL;
}

/* Takes over a handle to `source`. If that has settled, the link waits for filch_links_run. */
void filch_link_attach(struct filch_link *link, filch_future *source);

/* The same for an owner that may be withdrawn meanwhile. */
void filch_link_follow(struct filch_link *link, filch_future *source);

/* Added to `source` while a thread is borrowing it. */
#define FILCH_LINK_LENT ((uintptr_t)1)

/* In `source` while its taker is adding a reference for the borrower. */
#define FILCH_LINK_TAKING ((filch_future *)FILCH_LINK_LENT)

/* NULL if another thread has taken it. Sequentially consistent, against filch_link_follow. */
static inline filch_future *filch_link_take_source(struct filch_link *link) {
  filch_future *word = LOAD(&link->source, SEQ_CST);
  bool is_lent;
  do {
    if (!word || word == FILCH_LINK_TAKING) return NULL;
    is_lent = (uintptr_t)word & FILCH_LINK_LENT;
  } while (!CAS(&link->source, &word, is_lent ? FILCH_LINK_TAKING : NULL, SEQ_CST, SEQ_CST));
  RACE_POINT("link source taken");
  if (LIKELY(!is_lent)) return word;
  filch_future *source = (filch_future *)((uintptr_t)word - FILCH_LINK_LENT);
  filch_future_ref(source);
  STORE(&link->source, NULL, SEQ_CST); /* to the borrower, who may now give that up */
  return source;
}

/* A new reference to the source, or NULL if it has been taken. It delays nobody who takes it. */
filch_future *filch_link_borrow_source(struct filch_link *link);

/* Lets go of the source. True if the link will not be notified after all. */
bool filch_link_detach(struct filch_link *link);

/* The rest is in due_links.c. */

/* The links that the calling thread has yet to notify. */
struct filch_due_links {
  struct filch_link *first, *last;
  bool is_running;
};
extern _Thread_local struct filch_due_links filch_due __attribute__((tls_model("initial-exec")));

/* Puts a ring of links, which may be NULL, on that list. */
void filch_links_enqueue(struct filch_link *ring);

/* Empties that list, and returns it as one that ends in NULL. Any thread may put it back. */
struct filch_link *filch_links_take(void);
void filch_links_put_back(struct filch_link *links);

/* From the first link that the filter refuses, the relay notifies them instead. It may be NULL. */
typedef bool filch_link_filter(struct filch_link *link, void *context);
void filch_links_flush_while(filch_link_filter *may_notify, void *context);

/*
 * Notifies those added since the current notification began, or all. For a thread about to wait for
 * a future, since it may be waiting for one of them.
 */
static inline void filch_links_flush(void) {
  if (filch_due.first) filch_links_flush_while(NULL, NULL);
}

/* Whether other links are waiting their turn behind the callback that the calling code is part of.
 */
bool filch_links_are_held_back(void);

/* Notifies them unless a caller further up is doing so: depth stays constant. */
static inline void filch_links_run(void) {
  if (filch_due.first && !filch_due.is_running) filch_links_flush_while(NULL, NULL);
}

#endif
