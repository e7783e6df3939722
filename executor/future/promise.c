/* A promise is a reference to a future that has no body. */
#include "executor/future/listener.h"

static const struct filch_future_kind promise_kind = {.size = sizeof(filch_future)};

filch_status filch_promise_create(void (*destroy_value)(void *), filch_promise **promise,
                                  filch_future **future) {
  if (!promise || !future) return filch_fail_null(promise ? "future" : "promise");
  filch_future *made = filch_future_allocate(sizeof *made, &promise_kind,
                                             FUTURE_NO_BODY | FUTURE_HANDLE, 2, destroy_value);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  *promise = (filch_promise *)made;
  *future = made;
  return FILCH_OK;
}

static filch_status fulfil(filch_promise *promise, filch_outcome outcome) {
  filch_future *future = (filch_future *)promise;
  filch_status status = filch_future_check(future, "promise");
  if (status) return status;
  /* The claim takes a reference, since whoever sees the outcome may release the promise. */
  uint64_t state = filch_future_flags(future);
  do {
    if (state & FUTURE_CLAIMED) return filch_fail(FILCH_ALREADY_SETTLED);
  } while (
      !CAS(&future->state, &state, state + FUTURE_CLAIMED + FUTURE_REFERENCE, SEQ_CST, SEQ_CST));
  filch_future_settle_and_unref(future, outcome);
  filch_listeners_run();
  return FILCH_OK;
}

filch_status filch_promise_complete(filch_promise *promise, void *value) {
  return fulfil(promise, (filch_outcome){.value = value});
}

filch_status filch_promise_fail(filch_promise *promise, int error) {
  if (!error) return INVALID("error is 0, which means success");
  return fulfil(promise, (filch_outcome){.status = FILCH_TASK_FAILED, .error = error});
}

void filch_promise_release(filch_promise *promise) {
  filch_future *future = (filch_future *)promise;
  if (!future || filch_is_from_parent(filch_future_flags(future))) return;
  if (!(filch_future_flags(future) & FUTURE_CLAIMED) && filch_future_claim(future)) {
    filch_future_settle(future, (filch_outcome){.status = FILCH_ABANDONED});
  }
  filch_future_unref(future);
  filch_listeners_run();
}
