// Promises, counted values and small stages for the tests of futures.
#ifndef FILCH_TESTS_SUPPORT_FUTURES_H
#define FILCH_TESTS_SUPPORT_FUTURES_H

#include "tests/support/probes.h"

#define HOUR (3600 * SECOND)

// A number on the heap, so that a sanitizer sees a late use or a second destruction.
void *box(long number);
long unbox(const void *value);
void box_destroy(void *value);
long boxes_alive(void);

// A promise of a box, with its future.
struct pending {
  filch_promise *promise;
  filch_future *future;
};
struct pending pending_create(void);
void pending_complete(struct pending pending, long number);
void pending_release(struct pending pending);

filch_future *future_of_number(long number);
filch_future *future_of_error(int error);

// Options for stages whose results are boxes.
filch_stage_options run_on(filch_executor *executor);
extern const filch_stage_options run_inline;

// Stage functions. `add_one` maps a box to the next, and `fail_with` returns `*(int *)error`.
int add_one(void *unused, void *value, void **result);
int add_both(void *unused, void *left, void *right, void **result);
int fail_with(void *error, void *value, void **result);
// For composing. It hands over `future`.
int follow(void *future, void *value, filch_future **inner);

// A handle to an inline `add_one` on `source`, which stays the caller's.
filch_future *one_more_than(filch_future *source);
// A stage that runs the probe, which keeps the handle. With NULL options, on the common executor.
filch_future *probe_after(filch_future *source, int id, const filch_stage_options *options);

bool is_pending(const filch_future *future);
// These wait for the future to settle.
long number_in(filch_future *future);
int error_in(filch_future *future);
filch_status status_of(filch_future *future);

// Whether `status` is FILCH_INVALID, with a message that contains `cause`.
bool is_invalid_for(filch_status status, const char *cause);

#endif
