#include "executor/future/changes.h"

struct filch_graph_changes filch_graph_changes;

static void count(_Atomic uint64_t *changes) {
  FETCH_ADD(changes, 1, SEQ_CST);
  filch_waitlist_wake(&filch_graph_changes.waiters, NULL);
}

void filch_future_note_change(const filch_future *future, uint64_t state) {
  filch_eventcount_notify(filch_eventcount_at(future));
  if (state & FUTURE_SEARCHED) count(&filch_graph_changes.to_searched);
}

void filch_future_note_revocation(void) { count(&filch_graph_changes.revocations); }

static void forget_waiters(void) { filch_graph_changes.waiters = (struct filch_waitlist){0}; }

FILCH_MODULE(HELPERS, .in_child = forget_waiters)
