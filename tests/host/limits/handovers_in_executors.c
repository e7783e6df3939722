#include <poll.h>
#include <stdlib.h>

#include "tests/host/limits/handovers.h"
#include "tests/support/pools.h"

static int rebox(void *box, void **result) {
  *result = box_of(unbox(box) + 1);
  return 0;
}

static filch_callable reboxing(long value) {
  return (filch_callable){.fn = rebox, .arg = box_of(value), .destroy_result = free};
}

static filch_future *submit(filch_executor *executor, long value) {
  filch_callable task = reboxing(value);
  filch_future *future = NULL;
  CHECK_OK(filch_submit_callable(executor, &task, &future));
  return future;
}

static long finish(filch_future *future) {
  void *box = NULL;
  CHECK_OK(filch_future_get(future, HANG_TIME, &box));
  long value = box ? *(long *)box : 0;
  filch_future_release(future);
  return value;
}

static void raise_value(void *value) { ++*(long *)value; }

static void *capture(void *unused) {
  (void)unused;
  return box_of(7);
}

static void release_context(void *unused, void *context) {
  (void)unused;
  CHECK(unbox(context) == 7);
}

// Through a new thread, a hand-off or the queue, as the config has it.
static void execute(filch_executor_config config, long count) {
  static long values[1000];
  filch_executor *executor = NULL;
  CHECK_OK(filch_executor_create(&config, &executor));
  for (long i = 0; i < count; i++) {
    values[i] = i;
    CHECK_OK(filch_execute(executor, raise_value, &values[i]));
    if (i % 8 == 0 && count < 100) CHECK(finish(submit(executor, i)) == i + 1);
  }
  CHECK_OK(filch_executor_shutdown(executor));
  CHECK_OK(filch_executor_await_termination(executor, HANG_TIME));
  for (long i = 0; i < count; i++) CHECK(values[i] == i + 1);
  CHECK_OK(filch_executor_destroy(executor));
}

static int add_boxes(void *own, void *value, void **result) {
  *result = box_of(unbox(own) + *(long *)value);
  return 0;
}

static int add_three_boxes(void *own, void *left, void *right, void **result) {
  *result = box_of(unbox(own) + *(long *)left + *(long *)right);
  return 0;
}

static int submit_next(void *executor, void *value, filch_future **inner) {
  *inner = submit(executor, *(long *)value);
  return 0;
}

static void fulfil(void *promise) {
  CHECK_OK(filch_promise_complete(promise, box_of(1)));
  filch_promise_release(promise);
}

// The stages are added before their source settles, or while it does.
static void chain(filch_executor *executor, bool is_early, bool run_inline) {
  filch_stage_options options = {sizeof options, executor, run_inline, NULL, free};
  filch_promise *promise = NULL;
  filch_future *last = NULL, *right = submit(NULL, 9);
  CHECK_OK(filch_promise_create(free, &promise, &last));
  if (!is_early) CHECK_OK(filch_execute(executor, fulfil, promise));
  for (int i = 0; i < 100; i++) CHECK_OK(filch_future_then(&last, add_boxes, box_of(1), &options));
  CHECK_OK(filch_future_combine(&last, right, add_three_boxes, box_of(1), &options));
  filch_future_release(right);
  options.destroy_result = NULL;
  CHECK_OK(filch_future_compose(&last, submit_next, executor, &options));
  if (is_early) CHECK_OK(filch_execute(executor, fulfil, promise));
  CHECK(finish(last) == 113);
}

static int raise_in_place(void *value, void **result) {
  (void)result;
  raise_value(value);
  return 0;
}

static void gather(filch_executor *executor) {
  enum { COUNT = 100 };
  long values[COUNT];
  filch_future *futures[COUNT], *all = NULL, *any = NULL;
  for (int i = 0; i < COUNT; i++) {
    values[i] = i;
    CHECK_OK(filch_submit(executor, raise_in_place, &values[i], &futures[i]));
  }
  CHECK_OK(filch_future_all_of(futures, COUNT, &all));
  CHECK_OK(filch_future_any_of(futures, COUNT, &any));
  for (int i = 0; i < COUNT; i++) filch_future_release(futures[i]);
  CHECK(finish(any) == 0 && finish(all) == 0);
  for (int i = 0; i < COUNT; i++) CHECK(values[i] == i + 1);

  filch_callable tasks[] = {reboxing(1), reboxing(2)};
  CHECK_OK(filch_invoke_all(executor, tasks, 2, FILCH_FOREVER, futures));
  CHECK(finish(futures[0]) == 2 && finish(futures[1]) == 3);
}

static void poll_completions(filch_executor *executor) {
  filch_completion_queue *queue = NULL;
  struct pollfd readable = {.events = POLLIN};
  CHECK_OK(filch_completion_queue_create(&queue));
  CHECK_OK(filch_completion_queue_descriptor(queue, &readable.fd));
  for (long i = 0; i < 10; i++) {
    filch_future *future = submit(executor, i);
    CHECK_OK(filch_completion_queue_add(queue, future));
    filch_future_release(future);
    while (filch_completion_queue_take(queue, 0, &future)) CHECK(poll(&readable, 1, 20000) == 1);
    CHECK(finish(future) == i + 1);
  }
  filch_completion_queue_destroy(queue);
}

struct request {
  atomic_int arrivals;
  long steps;
};

static int work_until_stopped(void *arg, void **result) {
  (void)result;
  struct request *request = arg;
  arrive(&request->arrivals);
  CHECK(filch_sleep(HANG_TIME) == FILCH_INTERRUPTED);
  request->steps++;
  return 0;
}

static void stop_running_task(filch_executor *executor, bool by_timeout) {
  struct request request = {0, 1};
  filch_future *future = NULL;
  CHECK_OK(filch_submit(executor, work_until_stopped, &request, &future));
  await_arrivals(&request.arrivals, 1);
  CHECK_OK(by_timeout ? filch_future_timeout_or(future, 0, box_of(5), free)
                      : filch_future_cancel(future, true, NULL));
  CHECK_OK(filch_future_await_stop(future, HANG_TIME));
  CHECK(request.steps == 2);
  if (by_timeout) CHECK(finish(filch_future_retain(future)) == 5);
  filch_future_release(future);
}

static int tick(void *ticks, uint64_t missed) {
  (void)missed;
  return ++*(long *)ticks < 5 ? 0 : FILCH_END_SERIES;
}

static void schedule(filch_executor *executor) {
  filch_callable task = reboxing(1);
  filch_future *future = NULL;
  CHECK_OK(filch_schedule(executor, &task, MILLISECOND, &future));
  CHECK(finish(future) == 2);

  long ticks = 0;
  filch_periodic periodic = {sizeof periodic, tick, &ticks, NULL, 0, MILLISECOND, FILCH_FIXED_RATE};
  CHECK_OK(filch_schedule_periodic(executor, &periodic, &future));
  CHECK(finish(future) == 0 && ticks == 5);
}

static void note_alarm(void *arg, const filch_alarm *alarm) {
  struct request *request = arg;
  request->steps += (long)alarm->intervals;
  arrive(&request->arrivals);
}

static void hold_until_alarm(void *request) {
  await_arrivals(&((struct request *)request)->arrivals, 1);
}

static void raise_alarm(filch_executor *executor) {
  static struct request request;
  request.steps = 0;
  atomic_store_explicit(&request.arrivals, 0, memory_order_relaxed);
  filch_alarm_config alarms = {sizeof alarms, note_alarm, &request, 1, 0, 0, MILLISECOND, SECOND};
  CHECK_OK(filch_executor_set_alarms(executor, &alarms));
  CHECK_OK(filch_execute(executor, hold_until_alarm, &request));
  hold_until_alarm(&request);
  char *text = NULL;
  CHECK_OK(filch_metrics_prometheus(&text));
  free(text);
  CHECK_OK(filch_executor_set_alarms(executor, NULL));
  CHECK(request.steps > 0);
}

void hand_over_in_executors(void) {
  filch_executor_config config = filch_preset_fixed(2);
  execute(config, 1000);
  execute(filch_preset_cached(), 30);
  filch_executor_hooks hooks = {
      .size = sizeof hooks, .capture = capture, .release = release_context};
  config.hooks = &hooks;
  execute(config, 30);

  for (int has_hooks = 0; has_hooks < 2; has_hooks++) {
    config.hooks = has_hooks ? &hooks : NULL;
    filch_executor *executor = NULL;
    CHECK_OK(filch_executor_create(&config, &executor));
    for (int variant = 0; variant < 4; variant++) chain(executor, variant & 1, variant & 2);
    gather(executor);
    poll_completions(executor);
    stop_running_task(executor, false);
    stop_running_task(executor, true);
    schedule(executor);
    raise_alarm(executor);
    CHECK_OK(filch_executor_destroy(executor));
  }
}
