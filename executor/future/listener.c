#include "executor/future/listener.h"

#include "executor/future/cancel.h"
#include "executor/future/changes.h"
#include "runtime/os/thread.h"
#include "runtime/sync/spin_lock.h"

/* Only adding and removing links take this lock; settling never waits for it. False if too late. */
static bool lock_links(filch_future *source) {
  uint64_t state = filch_future_flags(source);
  for (;;) {
    if (state & FUTURE_LOCKED) {
      filch_thread_yield();
      state = filch_future_flags(source);
    } else if (state & FUTURE_NOTIFIED) {
      return false;
    } else if (CAS(&source->state, &state, state | FUTURE_LOCKED | FUTURE_WATCHED, SEQ_CST,
                   SEQ_CST)) {
      return true;
    }
  }
}

static void unlock_links(filch_future *source) {
  RACE_POINT("links locked");
  struct filch_link *ring = source->links; /* unlocking is the last access to the source */
  if (FETCH_SUB(&source->state, FUTURE_LOCKED, SEQ_CST) & FUTURE_NOTIFIED) {
    filch_links_enqueue(ring);
  }
}

/* The usual step in a chain. The only handle is being given up, so nobody else can add a link. */
static bool attach_first(struct filch_link *link, filch_future *source) {
  uint64_t state = filch_future_flags(source);
  if (state & (FUTURE_SHARED | FUTURE_WATCHED | FUTURE_NOTIFIED)) return false;
  source->links = link;
  STORE(&link->source, source, RELAXED);
  if (CAS(&source->state, &state, state - FUTURE_HANDLE + FUTURE_WATCHED, SEQ_CST, RELAXED)) {
    return true;
  }
  source->links = NULL;
  return false;
}

/* Untested order (source): the model never delays a store past a withdrawal's to the same word. */
static void attach_last(struct filch_link *link, filch_future *source) {
  bool is_pending = lock_links(source);
  if (is_pending && source->links) {
    link->next = source->links;
    link->previous = source->links->previous;
    link->previous->next = link->next->previous = link;
  } else {
    link->next = link->previous = link;
    if (is_pending) source->links = link;
  }
  STORE(&link->source, source, SEQ_CST); /* against the owner's claim, in filch_link_follow */
  if (is_pending) {
    unlock_links(source);
  } else {
    filch_links_enqueue(link);
  }
}

void filch_link_attach(struct filch_link *link, filch_future *source) {
  link->next = link->previous = link;
  if (!attach_first(link, source)) attach_last(link, source);
}

void filch_link_follow(struct filch_link *link, filch_future *source) {
  filch_future *owner = link->owner;
  filch_future_ref(owner);
  attach_last(link, source);
  RACE_POINT("link followed");
  uint64_t state = filch_future_flags(owner);
  if (state & FUTURE_AWAITED) filch_future_note_change(owner, state);
  if (state & FUTURE_CLAIMED) owner->kind->withdraw(owner);
  filch_future_unref(owner);
}

/* Untested order (source): if it is stale, the exchange fails or the helper looks again. */
filch_future *filch_link_borrow_source(struct filch_link *link) {
  for (filch_future *source; (source = LOAD(&link->source, SEQ_CST)); filch_thread_yield()) {
    filch_future *lent = (filch_future *)((uintptr_t)source | FILCH_LINK_LENT);
    if (source == lent || !CAS(&link->source, &source, lent, SEQ_CST, RELAXED)) continue;
    RACE_POINT("link source lent");
    filch_future_ref(source);
    if (CAS(&link->source, &lent, source, SEQ_CST, SEQ_CST)) return source;
    /* It has been taken meanwhile. One reference is too many, but only once the taker has added
     * its. */
    while (LOAD(&link->source, SEQ_CST) == FILCH_LINK_TAKING) filch_nap();
    filch_future_unref(source);
    return source;
  }
  return NULL;
}

bool filch_link_detach(struct filch_link *link) {
  filch_future *source = filch_link_take_source(link);
  if (!source) return false;
  bool detaches = lock_links(source);
  if (detaches) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    if (source->links == link) source->links = link->next == link ? NULL : link->next;
    unlock_links(source);
    if (link->owner->kind->owns_sources) {
      filch_future_abort(source, FILCH_CANCELLED, FUTURE_INTERRUPTED);
    }
  }
  filch_future_unref(source);
  return detaches;
}
