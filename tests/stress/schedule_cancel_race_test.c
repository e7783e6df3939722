// Cancels and timeouts race the start of tasks whose argument is freed as soon as that is safe.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/futures.h"
#include "tests/support/race.h"
#include "tests/support/random.h"

#define FREED 0xdead

static filch_executor *executor;

struct request {
  unsigned runs;  // plain, for the sanitizers to guard
  _Atomic(filch_future *) own_future;
};

static void set_up(void) {
  executor = executor_sized(2, 2, FILCH_UNBOUNDED);
  race_delay_randomly(4);
}

static void tear_down(void) { CHECK_OK(filch_executor_destroy(executor)); }

TestSuite(cancel_race, .init = set_up, .fini = tear_down);

static int write_request(void *arg, void **result) {
  (void)result;
  struct request *request = arg;
  spin_for(10 * MICROSECOND);
  CHECK(request->runs++ != FREED);
  return 0;
}

static int write_periodically(void *request, uint64_t missed) {
  (void)missed;
  return write_request(request, NULL);
}

static filch_future *start_series(int (*fn)(void *, uint64_t), struct request *request) {
  filch_periodic periodic = {sizeof periodic, fn, request, NULL, 0, 5000, FILCH_FIXED_RATE};
  filch_future *future = NULL;
  CHECK_OK(filch_schedule_periodic(executor, &periodic, &future));
  return future;
}

static filch_future *start(struct request *request, unsigned kind) {
  if (kind == 0) return start_series(write_periodically, request);
  filch_callable callable = {.fn = write_request, .arg = request};
  filch_future *future = NULL;
  CHECK_OK(kind == 1 ? filch_schedule(executor, &callable, 20 * MICROSECOND, &future)
                     : filch_submit_callable(executor, &callable, &future));
  return future;
}

static struct request *new_request(void) {
  struct request *request = calloc(1, sizeof *request);
  CHECK(request != NULL);
  return request;
}

static unsigned free_request(struct request *request) {
  unsigned runs = request->runs;
  *(volatile unsigned *)&request->runs = FREED;
  free(request);
  return runs;
}

Test(cancel_race, cancel_says_when_the_argument_may_be_freed) {
  uint64_t random = random_seed(0);
  for (unsigned i = 0; i < scaled(6000); i++) {
    struct request *request = new_request();
    filch_future *future = start(request, i % 3);
    spin_for(random_below(&random, 120) * MICROSECOND);
    filch_body_state body;
    filch_future_cancel(future, i % 2, &body);
    if (body == FILCH_BODY_RUNNING) CHECK_OK(filch_future_await_stop(future, HANG_TIME));
    unsigned runs = free_request(request);
    if (i % 3 != 0) CHECK(runs == (body != FILCH_BODY_NEVER_RUNS));
    filch_future_release(future);
  }
}

Test(cancel_race, after_a_timeout_the_argument_may_be_freed_once_the_body_has_stopped) {
  uint64_t random = random_seed(1);
  for (unsigned i = 0; i < scaled(1500); i++) {
    struct request *request = new_request();
    filch_future *future = start(request, i % 3);
    CHECK_OK(filch_future_timeout(future, random_below(&random, 120) * MICROSECOND));
    filch_status status = status_of(future);
    CHECK_OK(filch_future_await_stop(future, HANG_TIME));
    unsigned runs = free_request(request);
    CHECK(status == FILCH_EXPIRED || (status == FILCH_OK && runs == 1));
    filch_future_release(future);
  }
}

static int cancel_own_series(void *arg, uint64_t missed) {
  struct request *request = arg;
  filch_future *future = request->own_future;
  if (!future) return 0;
  filch_body_state body;
  CHECK_OK(filch_future_cancel(future, true, &body));
  CHECK(body == FILCH_BODY_RUNNING && filch_is_interrupted());
  return write_periodically(request, missed);
}

Test(cancel_race, a_periodic_task_cancels_itself) {
  for (unsigned i = 0; i < scaled(500); i++) {
    struct request *request = new_request();
    filch_future *future = start_series(cancel_own_series, request);
    request->own_future = future;
    CHECK_OK(filch_future_await_stop(future, HANG_TIME));
    CHECK(free_request(request) == 1 && status_of(future) == FILCH_CANCELLED);
    filch_future_release(future);
  }
}
