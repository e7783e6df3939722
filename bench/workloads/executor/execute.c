/* Empty tasks, submitted as fast as they can be. A run ends when the last has run. */
#include "bench/workloads/executor/executors.h"
#include "bench/workloads/executor/kernels.h"
#include "bench/workloads/workload.h"

enum { BATCH = 256 };

static void execute_batches(int64_t count) {
  static void *const arguments[BATCH];
  for (; count > 0; count -= BATCH) {
    size_t batch = count < BATCH ? (size_t)count : BATCH;
    MUST(filch_execute_batch(bench_executor, count_task, arguments, batch, NULL));
  }
}

static int64_t flood(int64_t tasks, void *data) {
  return flood_from_one_thread(execute_tasks, tasks);
}

static int64_t crowd(int64_t tasks, void *data) {
  return flood_from_four_threads(execute_tasks, tasks);
}

static int64_t flood_in_batches(int64_t tasks, void *data) {
  return flood_from_one_thread(execute_batches, tasks);
}

#define EXECUTE_WORKLOAD(id, ...)                 \
  BENCH_WORKLOAD(id) = {.suite = "executor",      \
                        .default_size = 1000000,  \
                        .max_size = 100000000,    \
                        .metrics = {"time_ms"},   \
                        .expected = one_for_each, \
                        __VA_ARGS__}

EXECUTE_WORKLOAD(unbounded, .name = "execute",
                 .summary = "SIZE empty tasks from one thread into one worker", .threads = 1,
                 .filch_create = start_executor, .filch = flood);

EXECUTE_WORKLOAD(bounded, .name = "execute-bounded",
                 .summary = "execute, waiting for room in a queue of 1,024", .threads = 1,
                 .filch_create = start_bounded_executor, .filch = flood);

EXECUTE_WORKLOAD(crowded, .name = "execute-4x4",
                 .summary = "SIZE empty tasks from four threads into four workers", .threads = 4,
                 .filch_create = start_executor, .filch = crowd);

EXECUTE_WORKLOAD(crowded_and_bounded, .name = "execute-4x4-bounded",
                 .summary = "execute-4x4, waiting for room in a queue of 1,024", .threads = 4,
                 .filch_create = start_bounded_executor, .filch = crowd);

EXECUTE_WORKLOAD(batched, .name = "execute-batch", .summary = "execute, 256 tasks to a call",
                 .threads = 1, .filch_create = start_executor, .filch = flood_in_batches);

EXECUTE_WORKLOAD(hooked, .name = "execute-hooks", .summary = "execute, with an empty hooks struct",
                 .threads = 1, .filch_create = start_executor_with_empty_hooks, .filch = flood);

EXECUTE_WORKLOAD(common, .name = "execute-common", .summary = "execute, on the common executor",
                 .threads = 1, .filch_create = size_common_pool, .filch = flood);
