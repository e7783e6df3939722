#include "tests/support/futures.h"

#include <stdlib.h>
#include <string.h>

// Relaxed, so that it hides no race from ThreadSanitizer.
static atomic_long alive;

void *box(long number) {
  long *value = malloc(sizeof *value);
  CHECK(value != NULL);
  *value = number;
  atomic_fetch_add_explicit(&alive, 1, memory_order_relaxed);
  return value;
}

long unbox(const void *value) {
  CHECK(value != NULL);
  return *(const long *)value;
}

void box_destroy(void *value) {
  CHECK(value != NULL);
  free(value);
  CHECK(atomic_fetch_sub_explicit(&alive, 1, memory_order_relaxed) > 0);
}

long boxes_alive(void) { return alive; }

struct pending pending_create(void) {
  struct pending pending = {0};
  CHECK_OK(filch_promise_create(box_destroy, &pending.promise, &pending.future));
  return pending;
}

void pending_complete(struct pending pending, long number) {
  CHECK_OK(filch_promise_complete(pending.promise, box(number)));
}

void pending_release(struct pending pending) {
  filch_promise_release(pending.promise);
  filch_future_release(pending.future);
}

filch_future *future_of_number(long number) {
  struct pending pending = pending_create();
  pending_complete(pending, number);
  filch_promise_release(pending.promise);
  return pending.future;
}

filch_future *future_of_error(int error) {
  struct pending pending = pending_create();
  CHECK_OK(filch_promise_fail(pending.promise, error));
  filch_promise_release(pending.promise);
  return pending.future;
}

filch_stage_options run_on(filch_executor *executor) {
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.executor = executor;
  options.destroy_result = box_destroy;
  return options;
}

const filch_stage_options run_inline = {
    .size = sizeof run_inline, .run_inline = true, .destroy_result = box_destroy};

int add_one(void *unused, void *value, void **result) {
  (void)unused;
  *result = box(unbox(value) + 1);
  return 0;
}

int add_both(void *unused, void *left, void *right, void **result) {
  (void)unused;
  *result = box(unbox(left) + unbox(right));
  return 0;
}

int fail_with(void *error, void *value, void **result) {
  (void)value, (void)result;
  return *(int *)error;
}

int follow(void *future, void *value, filch_future **inner) {
  (void)value;
  *inner = future;
  return 0;
}

filch_future *one_more_than(filch_future *source) {
  filch_future *chain = filch_future_retain(source);
  CHECK_OK(filch_future_then(&chain, add_one, NULL, &run_inline));
  return chain;
}

static int call_probe(void *probe, void *value, void **result) {
  (void)value;
  return probe_call(probe, result);
}

filch_future *probe_after(filch_future *source, int id, const filch_stage_options *options) {
  filch_callable probe = probe_callable(id);
  filch_stage_options own = options ? *options : run_on(NULL);
  own.cleanup = probe.cleanup;
  own.destroy_result = probe.destroy_result;
  probes[id].future = filch_future_retain(source);
  CHECK_OK(filch_future_then(&probes[id].future, call_probe, probe.arg, &own));
  return probes[id].future;
}

bool is_pending(const filch_future *future) {
  return filch_future_state_of(future) == FILCH_FUTURE_PENDING;
}

long number_in(filch_future *future) {
  void *value = NULL;
  CHECK_OK(filch_future_get(future, HANG_TIME, &value));
  return unbox(value);
}

int error_in(filch_future *future) {
  CHECK(status_of(future) == FILCH_TASK_FAILED);
  return filch_future_error(future);
}

filch_status status_of(filch_future *future) { return filch_future_get(future, HANG_TIME, NULL); }

bool is_invalid_for(filch_status status, const char *cause) {
  return status == FILCH_INVALID && strstr(filch_last_error(), cause) != NULL;
}
