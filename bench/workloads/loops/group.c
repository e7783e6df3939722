/* Many tiny tasks in one group, spawned by one thread or by each other. */
#include <err.h>
#include <string.h>

#include "bench/workloads/loops/runners.h"

/* What the tasks of the tree share. Task i spawns tasks 2i + 1 and 2i + 2. */
static filch_group *group;
static uint32_t *counters;
static size_t task_count;

int count_visit(void *counter) {
  ++*(uint32_t *)counter;
  return 0;
}

static void spawn(int (*task)(void *), size_t index) {
  if (filch_group_spawn(group, task, &counters[index])) errx(1, "%s", filch_last_error());
}

static int visit_and_spawn(void *counter) {
  size_t first = 2 * (size_t)((uint32_t *)counter - counters) + 1;
  for (size_t i = first; i < first + 2 && i < task_count; i++) spawn(visit_and_spawn, i);
  return count_visit(counter);
}

static int64_t run_group(int64_t count, void *data, int (*task)(void *), size_t roots) {
  counters = data;
  task_count = (size_t)count;
  if (filch_group_create(bench_pool, NULL, &group)) errx(1, "%s", filch_last_error());
  for (size_t i = 0; i < roots; i++) spawn(task, i);
  if (filch_group_wait(group, NULL) || filch_group_destroy(group)) {
    errx(1, "%s", filch_last_error());
  }
  return 0;
}

static int64_t run_flat(int64_t count, void *data) {
  return run_group(count, data, count_visit, (size_t)count);
}

static int64_t run_tree(int64_t count, void *data) {
  return run_group(count, data, visit_and_spawn, 1);
}

static void *create(int64_t count) { return bench_allocate((size_t)count, sizeof(uint32_t)); }

static void reset(int64_t count, void *data) { memset(data, 0, (size_t)count * sizeof(uint32_t)); }

static int64_t visited_once(int64_t count, const void *data) {
  int64_t once = 0;
  for (int64_t i = 0; i < count; i++) once += ((const uint32_t *)data)[i] == 1;
  return once;
}

static int64_t expected(int64_t count) { return count; }

#define GROUP_WORKLOAD(shape, text) \
  BENCH_WORKLOAD(shape) = {         \
      .suite = "loops",             \
      .name = "group-" #shape,      \
      .summary = (text),            \
      .default_size = 1000000,      \
      .max_size = 100000000,        \
      .metrics = {"time_ms"},       \
      .expected = expected,         \
      .create = create,             \
      .reset = reset,               \
      .digest = visited_once,       \
      .filch = run_##shape,         \
  }

GROUP_WORKLOAD(flat, "one thread spawns SIZE tiny tasks into a group, and waits");
GROUP_WORKLOAD(tree, "SIZE tiny tasks in one group, each of which spawns two");
