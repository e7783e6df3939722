#include "executor/future.h"

#include <stdlib.h>

#include "executor/link.h"

static filch_status status_in(uint64_t state) {
  return (filch_status)(state % FUTURE_REFERENCE / FUTURE_STATUS);
}

void *filch_future_allocate(size_t size, const struct filch_future_kind *kind, uint64_t flags,
                            uint64_t references, void (*destroy_value)(void *)) {
  filch_future *future = malloc(size);
  if (!future) return NULL;
  *future = (filch_future){
      .state = flags + references * FUTURE_REFERENCE, .destroy_value = destroy_value, .kind = kind};
  return future;
}

/* A future that forwards has its value from one that does not, so this recurses at most once. */
static void destroy(filch_future *future, uint64_t state) {
  if (state & FUTURE_FORWARDS) {
    filch_future_unref(future->value);
  } else if (future->value && future->destroy_value && !(state & FUTURE_TAKEN)) {
    future->destroy_value(future->value);
  }
  if (future->kind->dispose) future->kind->dispose(future);
  free(future);
}

static inline void drop(filch_future *future, uint64_t state, uint64_t amount) {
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
  drop(future, state, FUTURE_REFERENCE + (state & FUTURE_SHARED ? 0 : FUTURE_HANDLE));
}

filch_outcome filch_future_outcome(const filch_future *future) {
  uint64_t state = filch_future_flags(future);
  const filch_future *owner = state & FUTURE_FORWARDS ? future->value : future;
  return (filch_outcome){status_in(state), future->error, owner->value};
}

/* If a thread holds the lock on the links, it is left to that one to hand them over. */
static inline void advance(filch_future *future, uint64_t steps) {
  uint64_t state = FETCH_ADD(&future->state, steps, SEQ_CST);
  RACE_POINT("future settled");
  filch_gate_open(&future->gate);
  if ((steps & FUTURE_NOTIFIED) && (state & (FUTURE_WATCHED | FUTURE_LOCKED)) == FUTURE_WATCHED) {
    filch_links_enqueue(future->links);
  }
}

static uint64_t write_outcome(filch_future *future, filch_outcome outcome) {
  RACE_POINT("future claimed");
  future->error = outcome.error;
  future->value = outcome.value;
  return FUTURE_SETTLED + (uint64_t)outcome.status * FUTURE_STATUS;
}

static uint64_t write_outcome_of(filch_future *future, filch_future *source) {
  filch_outcome outcome = filch_future_outcome(source);
  filch_future *owner = filch_future_flags(source) & FUTURE_FORWARDS ? source->value : source;
  /* The future's own destructor is for its own values, so it must not see this one either. */
  if (!outcome.value || (!owner->destroy_value && !future->destroy_value)) {
    return write_outcome(future, outcome);
  }
  filch_future_ref(owner);
  outcome.value = owner;
  return write_outcome(future, outcome) + FUTURE_FORWARDS;
}

void filch_future_settle(filch_future *future, filch_outcome outcome) {
  advance(future, write_outcome(future, outcome) + FUTURE_NOTIFIED);
}

void filch_future_forward(filch_future *future, filch_future *source) {
  advance(future, write_outcome_of(future, source) + FUTURE_NOTIFIED);
}

void filch_future_forward_quietly(filch_future *future, filch_future *source) {
  advance(future, write_outcome_of(future, source));
}

void filch_future_notify(filch_future *future) { advance(future, FUTURE_NOTIFIED); }
