#include "bench/workloads/executor/executors.h"

#include <stdlib.h>
#include <string.h>

#include "bench/workloads/executor/kernels.h"
#include "bench/workloads/workload.h"

static const int64_t HOUR_NS = INT64_C(3600000000000);

filch_executor *bench_executor;

static void *start(const filch_executor_config *config) {
  MUST(filch_executor_create(config, &bench_executor));
  return NULL;
}

void *start_executor(int64_t size) {
  filch_executor_config config = filch_preset_fixed(bench_threads);
  return start(&config);
}

void *start_bounded_executor(int64_t size) {
  filch_executor_config config = filch_preset_fixed(bench_threads);
  config.queue_capacity = QUEUE_BOUND;
  config.policy = FILCH_POLICY_WAIT;
  return start(&config);
}

void *start_executor_with_empty_hooks(int64_t size) {
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  filch_executor_config config = filch_preset_fixed(bench_threads);
  config.hooks = &hooks;
  return start(&config);
}

void *start_executor_with_handles(int64_t count) {
  start_executor(count);
  void *handles = bench_allocate((size_t)count, sizeof(filch_future *));
  explicit_bzero(handles, (size_t)count * sizeof(filch_future *));
  return handles;
}

void *size_common_pool(int64_t size) {
  if (setenv("FILCH_PARALLELISM", "1", true) != 0) err(1, "setenv");
  return NULL;
}

void execute_tasks(int64_t count) {
  filch_executor *executor = bench_executor;
  for (int64_t i = 0; i < count; i++) MUST(filch_execute(executor, count_task, NULL));
}

int return_argument(void *argument, void **result) {
  *result = argument;
  return 0;
}

void arm_distant_timers(filch_future **timers, int64_t count) {
  filch_callable task = {.fn = return_argument};
  for (int64_t i = 0; i < count; i++) {
    int64_t delay = HOUR_NS + (int64_t)scramble((uint64_t)i) * 800;
    MUST(filch_schedule(bench_executor, &task, delay, &timers[i]));
  }
}

int64_t cancel_all(filch_future **futures, int64_t count) {
  int64_t cancelled = 0;
  for (int64_t i = 0; i < count; i++) {
    cancelled += filch_future_cancel(futures[i], false, NULL) == FILCH_OK;
    filch_future_release(futures[i]);
  }
  return cancelled;
}

static int increment(void *unused, void *counter, void **result) {
  ++*(int64_t *)counter;
  *result = counter;
  return 0;
}

void add_counting_stage(filch_future **chain) {
  static const filch_stage_options options = {.size = sizeof options, .run_inline = true};
  MUST(filch_future_then(chain, increment, NULL, &options));
}
