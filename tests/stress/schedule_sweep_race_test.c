// Shutdowns and changes of what they keep, against tasks that are coming due, running and
// cancelled.
#include <criterion/criterion.h>

#include "tests/support/futures.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

enum { TASKS = 300, ROLES = 4 };

static filch_executor *executor;
static struct record {
  filch_future *future;
  atomic_uint cleanups;
} records[TASKS];

static int tick(void *record, uint64_t missed) {
  (void)missed;
  CHECK(((struct record *)record)->cleanups == 0);
  return 0;
}

static int run_once(void *record, void **result) {
  (void)result;
  return tick(record, 0);
}

static void clean_up(void *record) { ((struct record *)record)->cleanups++; }

static void schedule(struct record *record, uint64_t *random) {
  int64_t delay = random_below(random, 500) * MICROSECOND;
  filch_callable callable = {.fn = run_once, .arg = record, .cleanup = clean_up};
  filch_periodic periodic = {sizeof periodic,        tick, record, clean_up, delay, delay + 1,
                             random_below(random, 3)};
  record->cleanups = 0;
  CHECK_OK(random_below(random, 2) ? filch_schedule(executor, &callable, delay, &record->future)
                                   : filch_schedule_periodic(executor, &periodic, &record->future));
}

static void interfere(void *stops, unsigned role) {
  if (role == 0) CHECK_OK(filch_executor_shutdown(executor));
  if (role == 1 && *(bool *)stops) CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  for (int i = 0; role == 2 && i < 10; i++) {
    CHECK_OK(filch_executor_apply_settings(executor, "keep-periodic=on, cancel-delayed=off"));
    CHECK_OK(filch_executor_apply_settings(executor, "keep-periodic=off, cancel-delayed=on"));
  }
  for (int i = 0; role == 3 && i < TASKS; i++) {
    int64_t delay = 0;
    filch_status status = filch_future_get_delay(records[i].future, &delay);
    CHECK(status == FILCH_OK || status == FILCH_ALREADY_SETTLED);
    if (i % 3 == 0) (void)filch_future_cancel(records[i].future, false, NULL);
  }
}

Test(schedule_sweep, every_task_settles_and_is_cleaned_up_once) {
  uint64_t random = random_seed(0);
  for (unsigned round = 0; round < scaled(200); round++) {
    executor = executor_sized(2, 2, round % 2 ? 8 : FILCH_UNBOUNDED);
    for (int i = 0; i < TASKS; i++) schedule(&records[i], &random);
    bool stops = round % 3 == 0;
    team_join(team_start(ROLES, interfere, &stops));
    CHECK_OK(filch_executor_destroy(executor));
    for (int i = 0; i < TASKS; i++) {
      CHECK_OK(filch_future_await_stop(records[i].future, HANG_TIME));
      CHECK(!is_pending(records[i].future) && records[i].cleanups == 1);
      filch_future_release(records[i].future);
    }
  }
}
