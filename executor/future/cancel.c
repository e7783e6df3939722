/* Revoking: settling a future from outside, as a cancel or a timeout does. */
#include "executor/future/listener.h"

static inline bool try_revoke(filch_future *future, uint64_t *state, uint64_t flags) {
  uint64_t next = *state | FUTURE_CLAIMED | flags;
  if (!(*state & FUTURE_STARTED)) {
    next |= FUTURE_STARTED | FUTURE_DROPPED;
    if ((*state & FUTURE_BARE) && (flags & FUTURE_SETTLED)) next |= FUTURE_STOPPED;
  }
  if (filch_is_queued(*state)) return future->kind->revoke_queued(future, state, next);
  return CAS(&future->state, state, next, SEQ_CST, SEQ_CST);
}

static bool revoke_unless(filch_future *future, uint64_t too_late, uint64_t flags) {
  uint64_t state = filch_future_flags(future);
  do {
    if (state & too_late) return false;
  } while (!try_revoke(future, &state, flags));
  filch_future_announce(future, state, flags);
  if ((state & FUTURE_TRACED) && (flags & FUTURE_SETTLED)) {
    filch_graph_count(&filch_graph_changes.revocations);
  }
  /* Wake the waits of an interrupted body, or whoever is waiting to queue an unstarted one. */
  bool is_waiting = (state & (FUTURE_STARTED | FUTURE_AWAITED)) == FUTURE_AWAITED;
  if (filch_is_running(state) ? flags & FUTURE_INTERRUPTED : is_waiting) {
    filch_waitlist_wake(filch_waitlist_at(future), future);
  }
  return true;
}

bool filch_future_revoke(filch_future *future, uint64_t flags) {
  return revoke_unless(future, FUTURE_CLAIMED, flags);
}

void filch_future_wind_up(filch_future *future) {
  uint64_t state = filch_future_flags(future);
  assert(state & FUTURE_SETTLED);
  if ((state & (FUTURE_DROPPED | FUTURE_STOPPED)) == FUTURE_DROPPED) {
    if (state & FUTURE_BARE) {
      filch_future_stop(future);
    } else {
      future->kind->clean_up(future);
    }
  }
  if (future->kind->withdraw) future->kind->withdraw(future);
}

static uint64_t settled_as(filch_status status) {
  return FUTURE_SETTLED + FUTURE_NOTIFIED + (uint64_t)status * FUTURE_STATUS;
}

bool filch_future_cancel_unstarted(filch_future *future) {
  return revoke_unless(future, FUTURE_CLAIMED | FUTURE_STARTED,
                       FUTURE_CANCELLED | settled_as(FILCH_CANCELLED));
}

bool filch_future_abort(filch_future *future, filch_status status, uint64_t flags) {
  if (!filch_future_revoke(future, flags | settled_as(status))) return false;
  filch_future_wind_up(future);
  return true;
}

filch_status filch_future_cancel(filch_future *future, bool interrupt, filch_body_state *body) {
  if (body) *body = FILCH_BODY_NEVER_RUNS;
  filch_status status = filch_future_check(future, "future");
  if (status) return status;
  bool cancelled = filch_future_abort(future, FILCH_CANCELLED,
                                      FUTURE_CANCELLED | (interrupt ? FUTURE_INTERRUPTED : 0));
  uint64_t state = filch_future_flags(future);
  if (body && !(state & (FUTURE_DROPPED | FUTURE_SKIPPED))) {
    *body = state & FUTURE_STOPPED ? FILCH_BODY_FINISHED : FILCH_BODY_RUNNING;
  }
  filch_listeners_run();
  return cancelled ? FILCH_OK : filch_fail(FILCH_ALREADY_SETTLED);
}
