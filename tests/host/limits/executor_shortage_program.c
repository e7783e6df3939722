// Executors, futures and timers, whichever allocation, mapping or thread start is refused.
#include <stdlib.h>
#include <string.h>

#include "tests/host/limits/sweep.h"

static int give_arg(void *arg, void **result) {
  *result = arg;
  return 0;
}

// Its cleanup repays, whether it runs or is dropped.
static const filch_callable owing = {give_arg, (void *)&owing, repay, NULL};

static void *capture(void *unused) {
  note_debt(true);
  return unused;
}

static void release_context(void *unused, void *context) {
  (void)unused;
  repay(context);
}

// NULL, and so the common executor, if it cannot be made.
static filch_executor *try_executor(filch_executor_config config) {
  filch_executor *executor = NULL;
  CHECK(TRY(filch_executor_create(&config, &executor)) == (executor != NULL));
  return executor;
}

static void destroy(filch_executor *executor) {
  if (executor) CHECK_OK(filch_executor_destroy(executor));
}

// A stage may have been refused by its executor. Accepted work may wait for the shortage to ease.
static void finish(filch_future *future, const void *expected) {
  if (!future) return;
  void *value = NULL;
  filch_status status = FILCH_TIMED_OUT;
  AWAIT((status = filch_future_get(future, MILLISECOND, &value)) != FILCH_TIMED_OUT ||
        (scarcity_ease(), false));
  if (TRY(status)) CHECK(value == expected);
  CHECK_OK(filch_future_await_stop(future, HANG_TIME));
  filch_future_release(future);
}

static filch_future *try_submit(filch_executor *executor) {
  filch_future *future = NULL;
  CHECK(OWE(filch_submit_callable(executor, &owing, &future)) == (future != NULL));
  return future;
}

static void feed(filch_executor *executor, int tasks) {
  for (int i = 0; i < tasks; i++) OWE(filch_execute(executor, repay, NULL));
  void *const args[2] = {0};
  size_t accepted = 9;
  CHECK(TRY(filch_execute_batch(executor, repay, args, 2, &accepted)) == (accepted == 2));
  while (accepted-- > 0) note_debt(true);
  finish(try_submit(executor), &owing);
  filch_future *future = NULL;
  if (TRY(filch_submit(executor, give_arg, NULL, &future))) finish(future, NULL);
}

SWEEP(common_executor) { feed(NULL, 600); }

SWEEP(own_executor) {
  filch_executor_config config = filch_preset_fixed(2);
  filch_executor *executor = try_executor(config);
  if (!executor) return;
  CHECK(filch_executor_prestart(executor, 1) == 1 || scarcity_refusals() > 0);
  feed(executor, 600);
  config.core_threads = config.max_threads = 3;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  CHECK_OK(filch_executor_apply_settings(executor, "core=4, max=4, keep-alive=1.5s"));
  CHECK_OK(filch_executor_config_parse("core=1, queue=5", &config));
  feed(executor, 2);
  for (int i = 0; i < 3; i++) filch_future_release(try_submit(executor));
  CHECK_OK(filch_executor_shutdown(executor));
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  destroy(executor);
}

SWEEP(policies_and_contexts) {
  filch_executor_hooks hooks = {
      .size = sizeof hooks, .capture = capture, .release = release_context};
  filch_executor_config config = filch_preset_cached();
  config.hooks = &hooks;
  config.max_threads = 2;
  for (size_t capacity = 0; capacity < 2; capacity++) {
    config.queue_capacity = capacity;
    config.policy = capacity ? FILCH_POLICY_WAIT : FILCH_POLICY_CALLER_RUNS;
    filch_executor *executor = try_executor(config);
    if (executor) feed(executor, 4);
    destroy(executor);
  }
}

// Every task's cleanup runs, submitted or not.
SWEEP(invoking) {
  const filch_callable tasks[] = {owing, owing, owing};
  filch_future *futures[LENGTH(tasks)];
  for (size_t i = 0; i < 2 * LENGTH(tasks); i++) note_debt(true);
  if (TRY(filch_invoke_all(NULL, tasks, LENGTH(tasks), HANG_TIME, futures))) {
    for (size_t i = 0; i < LENGTH(tasks); i++) finish(futures[i], &owing);
  }
  void *value = NULL;
  if (TRY(filch_invoke_any(NULL, tasks, LENGTH(tasks), HANG_TIME, &value, NULL))) {
    CHECK(value == &owing);
  }
}

static int pass_value(void *unused, void *value, void **result) {
  (void)unused;
  return give_arg(value, result);
}

static int pass_left(void *unused, void *left, void *right, void **result) {
  (void)right;
  return pass_value(unused, left, result);
}

static int give_owing(void *unused, filch_outcome outcome, void **result) {
  (void)outcome;
  return pass_value(unused, (void *)&owing, result);
}

static int look(void *unused, filch_outcome outcome) {
  (void)unused;
  return outcome.error;
}

static int follow(void *future, void *value, filch_future **inner) {
  (void)value;
  *inner = filch_future_retain(future);
  return 0;
}

SWEEP(stages) {
  filch_promise *promise = NULL;
  filch_future *source = NULL;
  if (!TRY(filch_promise_create(NULL, &promise, &source))) return;
  filch_future *chain = filch_future_retain(source);
  for (int run_inline = 0; run_inline < 2; run_inline++) {
    filch_stage_options options = {sizeof options, NULL, run_inline, repay, NULL};
    OWE(filch_future_then(&chain, pass_value, NULL, &options));
    OWE(filch_future_compose(&chain, follow, source, &options));
    OWE(filch_future_combine(&chain, source, pass_left, NULL, &options));
    OWE(filch_future_recover(&chain, give_owing, NULL, &options));
    OWE(filch_future_handle(&chain, give_owing, NULL, &options));
    OWE(filch_future_observe(&chain, look, NULL, &options));
    for (int i = 0; i < 40; i++) OWE(filch_future_then(&chain, pass_value, NULL, &options));
    for (int i = 0; i < 3; i++) TRY(filch_future_then(&chain, pass_value, NULL, NULL));
  }
  CHECK_OK(filch_promise_complete(promise, (void *)&owing));
  filch_promise_release(promise);
  finish(chain, &owing);
  finish(source, &owing);
}

SWEEP(gathering) {
  filch_future *futures[12], *all = NULL, *any = NULL, *taken = NULL;
  size_t count = 0;
  for (size_t i = 0; i < LENGTH(futures); i++) count += (futures[count] = try_submit(NULL)) != NULL;
  if (TRY(filch_future_all_of(futures, count, &all))) finish(all, NULL);
  if (count && TRY(filch_future_any_of(futures, count, &any))) finish(any, &owing);

  filch_completion_queue *queue = NULL;
  int descriptor = -1;
  if (TRY(filch_completion_queue_create(&queue))) {
    CHECK_OK(filch_completion_queue_descriptor(queue, &descriptor));
  }
  for (size_t i = 0; i < count; i++) {
    if (queue && TRY(filch_completion_queue_add(queue, futures[i])) && i % 2) {
      CHECK_OK(filch_completion_queue_take(queue, HANG_TIME, &taken));
      finish(taken, &owing);
    }
    finish(futures[i], &owing);
  }
  filch_completion_queue_destroy(queue);
}

static int end_series(void *unused, uint64_t missed) {
  (void)unused, (void)missed;
  return FILCH_END_SERIES;
}

SWEEP(scheduling) {
  filch_executor *executor = try_executor(filch_preset_scheduled(1));
  filch_future *soon = NULL, *now = NULL, *series = NULL;
  filch_periodic periodic = {sizeof periodic, end_series, NULL, repay, 0, 1000, FILCH_FIXED_RATE};
  OWE(filch_schedule(executor, &owing, 100 * MICROSECOND, &soon));
  OWE(filch_schedule_at(executor, &owing, 0, &now));
  OWE(filch_schedule_periodic(executor, &periodic, &series));
  for (int i = 0; i < 3; i++) OWE(filch_schedule(executor, &owing, FILCH_FOREVER, NULL));
  finish(soon, &owing);
  finish(now, &owing);
  finish(series, NULL);
  if (executor) CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
  destroy(executor);
}

static void repay_on_completion(void *unused, filch_outcome outcome) {
  (void)outcome;
  repay(unused);
}

SWEEP(timeouts) {
  filch_promise *promise = NULL;
  filch_future *future = NULL;
  if (!TRY(filch_promise_create(NULL, &promise, &future))) return;
  TRY(filch_future_timeout(future, 2 * HANG_TIME));
  if (!OWE(filch_future_timeout_or(future, 0, (void *)&owing, repay))) {
    CHECK(filch_future_state_of(future) == FILCH_FUTURE_PENDING);
    CHECK_OK(filch_promise_complete(promise, (void *)&owing));
  }
  finish(future, &owing);
  filch_promise_release(promise);

  filch_watch watch = {sizeof watch, 2 * HANG_TIME, NULL, NULL, NULL, repay_on_completion};
  if (note_debt(OWE(filch_submit_watched(NULL, &owing, &watch, &future)))) finish(future, &owing);
}

static void ignore_alarm(void *unused, const filch_alarm *alarm) { (void)unused, (void)alarm; }

static void count_pool(void *pools, const filch_metrics *metrics) {
  *(int *)pools += metrics->is_executor;
}

SWEEP(monitors_and_metrics) {
  filch_executor *executor = try_executor(filch_preset_fixed(1));
  if (!executor) return;
  filch_autoscale_config autoscale = FILCH_AUTOSCALE_CONFIG_INIT;
  autoscale.ceiling = 2;
  filch_alarm_config alarms = {sizeof alarms, ignore_alarm, NULL, 1, 0, 0, MILLISECOND, SECOND};
  TRY(filch_executor_set_autoscale(executor, &autoscale));
  TRY(filch_executor_set_alarms(executor, &alarms));

  filch_metrics metrics = FILCH_METRICS_INIT;
  CHECK_OK(filch_executor_metrics(executor, &metrics));
  int pools = 0;
  CHECK(TRY(filch_metrics_each(count_pool, &pools)) == (pools > 0));
  char *text = NULL;
  CHECK(TRY(filch_metrics_prometheus(&text)) == (text != NULL));
  // A stream that could not grow must not pass for the whole text.
  CHECK(!text || strstr(text, "filch_run_time_seconds_count{"));
  free(text);
  destroy(executor);
}
