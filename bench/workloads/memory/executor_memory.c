/* What tasks, futures, timers and stages take while they are pending, and what they leave. */
#include <malloc.h>
#include <semaphore.h>

#include "bench/workloads/executor/executors.h"
#include "bench/workloads/executor/kernels.h"
#include "bench/workloads/memory/allocations.h"
#include "bench/workloads/memory/resident.h"
#include "bench/workloads/workload.h"

/* Read before the first run, so that memory kept from one run to the next still counts. */
static double kib_at_start;

static void *mark_start(void *data) {
  execute_tasks(1);
  await_tasks(1);
  let_memory_settle();
  kib_at_start = anonymous_kib();
  return data;
}

static void *create(int64_t count) { return mark_start(start_executor(count)); }
static void *create_handles(int64_t count) {
  return mark_start(start_executor_with_handles(count));
}

static void report_pending(int64_t count) {
  bench_report("bytes_each", (anonymous_kib() - kib_at_start) * 1024 / (double)count);
}

/* The second figure leaves out what the library has freed but malloc still holds. */
static void report_left(void) {
  let_memory_settle();
  bench_report("kib_left", anonymous_kib() - kib_at_start);
  malloc_trim(0);
  bench_report("kib_trimmed", anonymous_kib() - kib_at_start);
}

static void hold_worker(void *release) {
  while (sem_wait(release) != 0) continue;
}

static int64_t queue_burst(int64_t tasks, void *data) {
  sem_t release;
  sem_init(&release, 0, 0);
  MUST(filch_execute(bench_executor, hold_worker, &release));
  execute_tasks(tasks);
  report_pending(tasks);
  sem_post(&release);
  int64_t ran = await_tasks(tasks);
  report_left();
  return ran;
}

static int64_t hold_futures(int64_t count, void *data) {
  filch_future **futures = data;
  int64_t succeeded = 0;
  for (int64_t i = 0; i < count; i++) {
    MUST(filch_submit(bench_executor, return_argument, NULL, &futures[i]));
  }
  for (int64_t i = 0; i < count; i++) {
    succeeded += filch_future_get(futures[i], FILCH_FOREVER, NULL) == FILCH_OK;
  }
  let_memory_settle(); /* so that the queue's share is not counted */
  report_pending(count);
  for (int64_t i = 0; i < count; i++) filch_future_release(futures[i]);
  report_left();
  return succeeded;
}

static int64_t measure_and_cancel(filch_future **futures, int64_t count) {
  report_pending(count);
  int64_t cancelled = cancel_all(futures, count);
  report_left();
  return cancelled;
}

static int64_t hold_timers(int64_t count, void *timers) {
  arm_distant_timers(timers, count);
  return measure_and_cancel(timers, count);
}

/* The source stays pending until after the last reading, so it has to let go of its stages. */
static int64_t hold_stages(int64_t count, void *data) {
  filch_future **stages = data;
  filch_promise *promise = NULL;
  filch_future *source = NULL;
  MUST(filch_promise_create(NULL, &promise, &source));
  for (int64_t i = 0; i < count; i++) {
    stages[i] = filch_future_retain(source);
    add_counting_stage(&stages[i]);
  }
  int64_t cancelled = measure_and_cancel(stages, count);
  filch_future_release(source);
  filch_promise_release(promise);
  return cancelled;
}

#define HOLDING_WORKLOAD(id, ...)                                             \
  BENCH_WORKLOAD(id) = {.max_size = 100000000,                                \
                        .threads = 1,                                         \
                        .metrics = {"bytes_each", "kib_left", "kib_trimmed"}, \
                        .expected = one_for_each,                             \
                        __VA_ARGS__}

HOLDING_WORKLOAD(queue_memory, .suite = "executor", .name = "queue-memory",
                 .summary = "memory of SIZE queued tasks, and after they have run",
                 .default_size = 10000000, .filch_create = create, .filch = queue_burst);

HOLDING_WORKLOAD(future_memory, .suite = "executor", .name = "future-memory",
                 .summary = "memory of SIZE futures, and after their release",
                 .default_size = 1000000, .filch_create = create_handles, .filch = hold_futures);

HOLDING_WORKLOAD(timer_memory, .suite = "futures", .name = "timer-memory",
                 .summary = "memory of SIZE pending timers, and after cancelling them",
                 .default_size = 1000000, .filch_create = create_handles, .filch = hold_timers);

HOLDING_WORKLOAD(stage_memory, .suite = "futures", .name = "stage-memory",
                 .summary = "memory of SIZE stages on one future, and after cancelling them",
                 .default_size = 1000000, .filch_create = create_handles, .filch = hold_stages);

/* The bound keeps the backlog, and so the queue's size, steady. */
static int64_t count_allocations(int64_t tasks, void *data) {
  size_t before = bytes_ever_allocated();
  int64_t ran = flood_from_one_thread(execute_tasks, tasks);
  bench_report("bytes_each", (double)(bytes_ever_allocated() - before) / (double)tasks);
  return ran;
}

BENCH_WORKLOAD(execute_memory) = {
    .suite = "executor",
    .name = "execute-memory",
    .summary = "bytes allocated per task in execute-bounded",
    .default_size = 1000000,
    .max_size = 100000000,
    .threads = 1,
    .metrics = {"bytes_each"},
    .expected = one_for_each,
    .filch_create = start_bounded_executor,
    .filch = count_allocations,
};
