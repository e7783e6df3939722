#include "executor/future/future.h"

#include "executor/future/listener.h"

#define NUMBER_STATUS(name, text) NUMBER_OF_##name,
enum { FILCH_STATUSES(NUMBER_STATUS) STATUS_COUNT };
_Static_assert(STATUS_COUNT <= FUTURE_GENERATION / FUTURE_STATUS, "every status fits in the state");

struct filch_graph_changes filch_graph_changes;

static void forget_waiters(void) { filch_graph_changes.waiters = (struct filch_waitlist){0}; }

FILCH_MODULE(HELPERS, .in_child = forget_waiters)

void filch_future_note_change(const filch_future *future, uint64_t state) {
  filch_eventcount_notify(filch_eventcount_at(future));
  if (state & FUTURE_SEARCHED) filch_graph_count(&filch_graph_changes.to_searched);
}

static void destroy_value_of(const filch_future *future) {
  if (future->destroy_value && future->value) future->destroy_value(future->value);
}

/* A future that forwards has its value from one that does not, so this recurses at most once. */
static void destroy(filch_future *future, uint64_t state) {
  const struct filch_future_kind *kind = future->kind;
  if (state & FUTURE_FORWARDS) {
    filch_future_unref(future->carrier);
  } else if ((state & (FUTURE_SETTLED | FUTURE_TAKEN)) == FUTURE_SETTLED &&
             !filch_status_in(state)) {
    destroy_value_of(future);
  }
  if (state & FUTURE_DISPOSES) kind->dispose(future);
  if (FILCH_IS_CACHED(kind)) {
    filch_block_give(future, kind->size);
  } else {
    free(future);
  }
}

static inline void drop(filch_future *future, uint64_t state, uint64_t amount) {
  assert(state >= FUTURE_REFERENCE);
  /* The holder of the only reference races with nobody. */
  if (state / FUTURE_REFERENCE > 1) state = FETCH_SUB(&future->state, amount, SEQ_CST);
  if (state / FUTURE_REFERENCE == 1) destroy(future, state);
}

void filch_future_unref(filch_future *future) {
  drop(future, filch_future_flags(future), FUTURE_REFERENCE);
}

filch_future *filch_future_retain(filch_future *future) {
  if (!future) return NULL;
  uint64_t state = LOAD(&future->state, RELAXED);
  while (
      !CAS(&future->state, &state, (state | FUTURE_SHARED) + FUTURE_REFERENCE, SEQ_CST, RELAXED)) {
  }
  return future;
}

void filch_future_release(filch_future *future) {
  if (!future) return;
  uint64_t state = filch_future_flags(future);
  if (filch_is_from_parent(state)) return; /* its destructor is for the parent to run */
  drop(future, state, FUTURE_REFERENCE + (state & FUTURE_SHARED ? 0 : FUTURE_HANDLE));
}

static inline void advance(filch_future *future, uint64_t steps) {
  filch_future_announce(future, FETCH_ADD(&future->state, steps, SEQ_CST), steps);
}

/* Also gives up a reference. False, with nothing changed, if `steps` claim it too late. */
static inline bool advance_and_unref(filch_future *future, uint64_t steps) {
  uint64_t state = LOAD(&future->state, RELAXED);
  bool lets_go = false;
  do {
    if (state & steps & FUTURE_CLAIMED) return false;
    /* Keep the reference if the listeners must be read afterwards, or if it is the last. */
    lets_go = !(state & FUTURE_HAS_LISTENERS) && state / FUTURE_REFERENCE > 1;
  } while (!CAS(&future->state, &state, state + steps - (lets_go ? FUTURE_REFERENCE : 0), SEQ_CST,
                SEQ_CST));
  filch_future_announce(future, state, steps);
  if (!lets_go) filch_future_unref(future);
  return true;
}

static inline uint64_t write_outcome(filch_future *future, filch_outcome outcome) {
  RACE_POINT("future claimed");
  if (!outcome.status) future->value = outcome.value;
  if (outcome.status == FILCH_TASK_FAILED) future->error = outcome.error;
  return FUTURE_SETTLED + (uint64_t)outcome.status * FUTURE_STATUS;
}

static uint64_t write_carrier(filch_future *future, filch_future *carrier) {
  filch_future_ref(carrier);
  future->carrier = carrier;
  return FUTURE_SETTLED + FUTURE_FORWARDS;
}

void filch_future_settle(filch_future *future, filch_outcome outcome) {
  advance(future, write_outcome(future, outcome) + FUTURE_NOTIFIED);
}

void filch_future_settle_and_unref(filch_future *future, filch_outcome outcome) {
  advance_and_unref(future, write_outcome(future, outcome) + FUTURE_NOTIFIED);
}

void filch_future_forward(filch_future *future, filch_future *source) {
  filch_outcome outcome = filch_future_outcome(source);
  filch_future *owner = filch_future_owner_of_value(source);
  /* A value is shared through its owner if either future has a destructor, so only one runs. */
  bool is_owned = outcome.value && (owner->destroy_value || future->destroy_value);
  advance(future, (is_owned ? write_carrier(future, owner) : write_outcome(future, outcome)) +
                      FUTURE_NOTIFIED);
}

void filch_future_forward_quietly(filch_future *future, filch_future *source) {
  filch_outcome outcome = filch_future_outcome(source);
  advance(future, outcome.status ? write_outcome(future, outcome) : write_carrier(future, source));
  if (filch_future_flags(future) & FUTURE_TRACED) {
    filch_graph_count(&filch_graph_changes.revocations);
  }
}

void filch_future_notify(filch_future *future) { advance(future, FUTURE_NOTIFIED); }

void filch_future_stop(filch_future *future) {
  if (!filch_is_unobserved(filch_future_flags(future))) advance(future, FUTURE_STOPPED);
}

void filch_future_finish(filch_future *future, filch_outcome outcome) {
  uint64_t steps =
      write_outcome(future, outcome) + FUTURE_CLAIMED + FUTURE_NOTIFIED + FUTURE_STOPPED;
  if (LIKELY(advance_and_unref(future, steps))) return;
  if (!outcome.status) destroy_value_of(future);
  advance_and_unref(future, FUTURE_STOPPED);
}
