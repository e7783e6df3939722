#include "executor/future/listener.h"

#include "runtime/sync/spin_lock.h"

/* Only adding and removing listeners take this lock. False if they have been handed over. */
static bool lock_listeners(filch_future *source) {
  uint64_t state = filch_future_flags(source);
  for (unsigned tries = 0;;) {
    if (state & FUTURE_LOCKED) {
      filch_back_off(&tries);
      state = filch_future_flags(source);
    } else if (state & FUTURE_NOTIFIED) {
      return false;
    } else if (CAS(&source->state, &state, state | FUTURE_LOCKED | FUTURE_HAS_LISTENERS, SEQ_CST,
                   SEQ_CST)) {
      return true;
    }
  }
}

static void unlock_listeners(filch_future *source) {
  RACE_POINT("listeners locked");
  struct filch_listener *ring = source->listeners; /* unlocking is the last access to the source */
  uint64_t state = FETCH_SUB(&source->state, FUTURE_LOCKED, SEQ_CST);
  assert(state & FUTURE_LOCKED);
  if (state & FUTURE_NOTIFIED) filch_listeners_enqueue(ring);
}

/* The usual step in a chain. It needs no lock, since the caller gives up the only handle. */
static bool attach_first(struct filch_listener *listener, filch_future *source) {
  uint64_t state = filch_future_flags(source);
  if (state & (FUTURE_SHARED | FUTURE_HAS_LISTENERS | FUTURE_NOTIFIED)) return false;
  source->listeners = listener;
  STORE(&listener->source, source, RELAXED);
  uint64_t next = state - FUTURE_HANDLE + FUTURE_HAS_LISTENERS;
  if (CAS(&source->state, &state, next, SEQ_CST, RELAXED)) return true;
  source->listeners = NULL;
  return false;
}

static void attach_last(struct filch_listener *listener, filch_future *source) {
  bool is_pending = lock_listeners(source);
  if (is_pending && source->listeners) {
    listener->next = source->listeners;
    listener->previous = source->listeners->previous;
    listener->previous->next = listener->next->previous = listener;
  } else {
    listener->next = listener->previous = listener;
    if (is_pending) source->listeners = listener;
  }
  STORE(&listener->source, source, SEQ_CST); /* see filch_listener_follow */
  if (is_pending) {
    unlock_listeners(source);
  } else {
    filch_listeners_enqueue(listener);
  }
}

void filch_listener_attach(struct filch_listener *listener, filch_future *source) {
  listener->next = listener->previous = listener;
  if (!attach_first(listener, source)) attach_last(listener, source);
}

/* This stores the source and then reads the claim; a revoker claims and then takes the source. */
void filch_listener_follow(struct filch_listener *listener, filch_future *source) {
  filch_future *owner = listener->owner;
  filch_future_ref(owner);
  attach_last(listener, source);
  RACE_POINT("listener followed");
  uint64_t state = filch_future_flags(owner);
  if (state & FUTURE_AWAITED) filch_future_note_change(owner, state);
  if (state & FUTURE_CLAIMED) owner->kind->withdraw(owner);
  filch_future_unref(owner);
}

filch_future *filch_listener_borrow_source(struct filch_listener *listener) {
  unsigned tries = 0;
  for (filch_future *source; (source = LOAD(&listener->source, SEQ_CST)); filch_back_off(&tries)) {
    filch_future *lent = (filch_future *)((uintptr_t)source | FILCH_LISTENER_LENT);
    if (source == lent || !CAS(&listener->source, &source, lent, SEQ_CST, RELAXED)) continue;
    RACE_POINT("listener source lent");
    filch_future_ref(source);
    if (CAS(&listener->source, &lent, source, SEQ_CST, SEQ_CST)) return source;
    /* It was taken meanwhile. Wait for the reference that the taker adds, and drop the spare. */
    while (LOAD(&listener->source, SEQ_CST) == FILCH_LISTENER_TAKING) filch_nap();
    filch_future_unref(source);
    return source;
  }
  return NULL;
}

bool filch_listener_detach(struct filch_listener *listener) {
  filch_future *source = filch_listener_take_source(listener);
  if (!source) return false;
  bool detaches = lock_listeners(source);
  if (detaches) {
    assert(source->listeners);
    listener->previous->next = listener->next;
    listener->next->previous = listener->previous;
    if (source->listeners == listener)
      source->listeners = listener->next == listener ? NULL : listener->next;
    unlock_listeners(source);
    if (listener->owner->kind->owns_sources) {
      filch_future_abort(source, FILCH_CANCELLED, FUTURE_INTERRUPTED);
    }
  }
  filch_future_unref(source);
  return detaches;
}
