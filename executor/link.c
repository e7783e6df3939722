#include "executor/link.h"

#include <sched.h>

#include "executor/help.h"
#include "executor/revoke.h"
#include "runtime/os/jump_guard.h"

_Thread_local struct filch_due_links filch_due __attribute__((tls_model("initial-exec")));

void filch_links_enqueue(struct filch_link *ring) {
  if (!ring) return;
  *(filch_due.first ? &filch_due.last->next : &filch_due.first) = ring;
  filch_due.last = ring->previous;
  filch_due.last->next = NULL;
}

/* Depth first. Links that wait their turn are hidden from a nested flush, which would bury its
 * caller under them. */
void filch_links_flush(void) {
  bool was_running = filch_due.is_running;
  uint32_t generation = filch_process_generation;
  filch_jump_guard guard;
  filch_jump_guard_enter(&guard);
  filch_due.is_running = true;
  for (struct filch_link *waiting = NULL; filch_due.first || waiting;) {
    if (filch_due.first) {
      filch_due.last->next = waiting;
      waiting = filch_due.first;
      filch_due.first = NULL;
    }
    struct filch_link *link = waiting;
    waiting = link->next;
    link->owner->kind->notify(link);
    if (filch_is_inherited(generation)) break; /* that one forked, and the rest are the parent's */
  }
  filch_jump_guard_leave(&guard);
  filch_due.is_running = was_running && !filch_is_inherited(generation);
}

/* Only adding and removing links take this lock; settling never waits for it. False if too late. */
static bool lock_links(filch_future *source) {
  uint64_t state = filch_future_flags(source);
  for (;;) {
    if (state & FUTURE_LOCKED) {
      sched_yield();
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
  if (state & FUTURE_AWAITED) filch_help_notice(owner);
  if (state & FUTURE_CLAIMED) owner->kind->withdraw(owner);
  filch_future_unref(owner);
}

/* Untested order (source): if it is stale, the exchange fails or the helper looks again. */
filch_future *filch_link_borrow_source(struct filch_link *link) {
  for (filch_future *source; (source = LOAD(&link->source, SEQ_CST)); sched_yield()) {
    filch_future *lent = (filch_future *)((uintptr_t)source | FILCH_LINK_LENT);
    if (source == lent || !CAS(&link->source, &source, lent, SEQ_CST, RELAXED)) continue;
    RACE_POINT("link source lent");
    filch_future_ref(source);
    /* If it has been taken meanwhile, the taker has added a reference too. */
    if (!CAS(&link->source, &lent, source, SEQ_CST, SEQ_CST)) filch_future_unref(source);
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

static void forget(void) { filch_due = (struct filch_due_links){0}; }

FILCH_MODULE(LINKS, .in_child = forget)
