// A periodic task passes its one ticket from timer to queue to worker, while others try to end it.
#include "tests/model/scenario.h"

enum { PERIOD = 100000, LAST_RUN = 3 };

static filch_executor *executor;
static cue has_run;
static int runs, cleanups;  // plain, so runs that overlap are a data race

static int tick(void *unused, uint64_t missed) {
  (void)unused, (void)missed;
  EXPECT(cleanups == 0);
  give_cue(&has_run);
  return ++runs == LAST_RUN ? FILCH_END_SERIES : 0;
}

static void clean_up(void *unused) {
  (void)unused;
  cleanups++;
}

static void *shut_down(void *unused) {
  EXPECT((model_choose(2) ? filch_executor_shutdown(executor)
                          : filch_executor_shutdown_now(executor, NULL, NULL)) == FILCH_OK);
  return unused;
}

static void a_series_ends_once(void) {
  filch_executor_config config = filch_preset_scheduled(1 + model_choose(2));
  EXPECT(filch_executor_create(&config, &executor) == FILCH_OK);
  filch_periodic periodic = FILCH_PERIODIC_INIT;
  periodic.fn = tick;
  periodic.cleanup = clean_up;
  periodic.period_ns = PERIOD;
  periodic.cadence = model_choose(3);
  filch_future *series = NULL;
  EXPECT(filch_schedule_periodic(executor, &periodic, &series) == FILCH_OK);
  await_cue(&has_run);

  bool is_shut_down = model_choose(2);
  pthread_t closer = is_shut_down ? start(shut_down, NULL) : pthread_self();
  bool is_cancelled = model_choose(2) && filch_future_cancel(series, true, NULL) == FILCH_OK;
  EXPECT(filch_future_await_stop(series, FILCH_FOREVER) == FILCH_OK);
  int runs_at_stop = runs;
  EXPECT(cleanups == 1 && runs <= LAST_RUN);
  filch_status outcome = filch_future_get(series, 0, NULL);
  if (is_cancelled) EXPECT(outcome == FILCH_CANCELLED);
  if (!is_cancelled && !is_shut_down) EXPECT(outcome == FILCH_OK);
  if (outcome == FILCH_OK) EXPECT(runs == LAST_RUN);

  filch_future_release(series);
  if (is_shut_down) finish(closer);
  EXPECT(filch_executor_destroy(executor) == FILCH_OK);
  EXPECT(cleanups == 1 && runs == runs_at_stop);
}
MODEL_TEST(periodic, a_series_ends_once, RANDOM(4000))
