/* Waiting for a future, and reading how it settled. */
#include "executor/future/listener.h"
#include "executor/get/help.h"
#include "runtime/pool/wait.h"

/*
 * Sets FUTURE_AWAITED, so that the settler notifies, only once the eventcount is odd: a waiter has
 * then taken a ticket to sleep. If it is even again, that waiter will ask again before it sleeps.
 */
static bool has_reached(filch_future *future, uint64_t step) {
  uint64_t state = filch_future_flags(future);
  if (!(state & (step | FUTURE_AWAITED)) && LOAD(&filch_eventcount_at(future)->word, RELAXED) % 2) {
    state = FETCH_OR(&future->state, FUTURE_AWAITED, SEQ_CST);
  }
  return state & step;
}

static bool has_settled(void *future) { return has_reached(future, FUTURE_SETTLED); }

static bool has_stopped(void *future) { return has_reached(future, FUTURE_STOPPED); }

static filch_status await(filch_future *future, uint64_t step, int64_t timeout_ns) {
  if (!future) return filch_fail_null("future");
  if (filch_future_flags(future) & step) return FILCH_OK;
  if (filch_future_check(future, "future")) return FILCH_INHERITED;
  if (filch_future_is_callers(future)) return filch_fail(FILCH_WOULD_DEADLOCK);
  filch_listeners_flush(); /* one of them may queue or settle it */
  bool helps = timeout_ns == FILCH_FOREVER &&
               (step == FUTURE_SETTLED || !(filch_future_flags(future) & FUTURE_STARTED));
  filch_status status = helps ? filch_help_until_settled(future) : FILCH_OK;
  if (status) return filch_fail(status);
  status = filch_wait(
      &(struct filch_wait){.is_ready = step == FUTURE_SETTLED ? has_settled : has_stopped,
                           .arg = future,
                           .eventcount = filch_eventcount_at(future),
                           .timeout_ns = timeout_ns,
                           .is_interruptible = true});
  return status ? filch_fail(status) : FILCH_OK;
}

filch_status filch_future_get(filch_future *future, int64_t timeout_ns, void **result) {
  if (result) *result = NULL;
  if (!future || !(filch_future_flags(future) & FUTURE_SETTLED)) {
    filch_status status = await(future, FUTURE_SETTLED, timeout_ns);
    if (status) return status;
  }
  filch_outcome outcome = filch_future_outcome(future);
  if (result) *result = outcome.value;
  return outcome.status ? filch_fail(outcome.status) : FILCH_OK;
}

filch_status filch_future_take(filch_future *future, int64_t timeout_ns, void **result) {
  if (!result) return filch_fail_null("result");
  filch_status status = filch_future_get(future, timeout_ns, result);
  if (status || !*result) return status;
  filch_future *owner = filch_future_owner_of_value(future);
  if (!owner->destroy_value || !(FETCH_OR(&owner->state, FUTURE_TAKEN, SEQ_CST) & FUTURE_TAKEN)) {
    return FILCH_OK;
  }
  *result = NULL;
  return INVALID("the future's value has been taken already");
}

filch_status filch_future_await_stop(filch_future *future, int64_t timeout_ns) {
  return await(future, FUTURE_STOPPED, timeout_ns);
}

int filch_future_error(const filch_future *future) {
  if (!future || !(filch_future_flags(future) & FUTURE_SETTLED)) return 0;
  return filch_future_outcome(future).error;
}

filch_future_state filch_future_state_of(const filch_future *future) {
  if (!future) return FILCH_FUTURE_FAILED;
  uint64_t state = filch_future_flags(future);
  if (!(state & FUTURE_SETTLED))
    return filch_is_from_parent(state) ? FILCH_FUTURE_FAILED : FILCH_FUTURE_PENDING;
  if (state & FUTURE_CANCELLED) return FILCH_FUTURE_CANCELLED;
  return filch_future_outcome(future).status ? FILCH_FUTURE_FAILED : FILCH_FUTURE_SUCCEEDED;
}
