#include "executor/core/executor.h"

#include <string.h>

#include "executor/config/config.h"
#include "executor/lifecycle.h"
#include "executor/monitor/monitor.h"
#include "executor/schedule/schedule.h"
#include "runtime/base/sized_struct.h"
#include "runtime/os/memory.h"
#include "runtime/process/once.h"

static void init(filch_executor *executor, filch_pool *pool) {
  executor->front = filch_executor_front;
  executor->pool = pool;
  pthread_mutex_init(&executor->config_lock, NULL);
  pthread_mutex_init(&executor->room_lock, NULL);
}

static void install(filch_executor *executor) {
  STORE(&executor->pool->front, &executor->front, RELEASE); /* to filch_pool_front */
}

static filch_executor common;
static struct filch_once once = FILCH_ONCE_INIT;

static void start_common(void) {
  init(&common, filch_common_pool());
  common.is_common = true;
  common.config = filch_preset_fixed(filch_pool_workers(common.pool));
  common.config.stack_size = common.pool->crew.stack_size;
  atomic_init(&common.capacity, FILCH_UNBOUNDED);
  filch_schedule_open(&common);
  install(&common);
}

filch_executor *filch_common_executor(void) {
  filch_once(&once, start_common);
  return &common;
}

static void forget_common(void) {
  memset(&common, 0, sizeof common);
  filch_once_reset(&once);
}

static void stop_common(void) {
  filch_lifecycle_shut_down(filch_common_executor());
  filch_monitor_stop(&common, &common.alarms);
}

FILCH_MODULE(COMMON_EXECUTOR, .in_child = forget_common, .stop = stop_common,
             .release = forget_common)

static filch_status create(const filch_executor_config *config, filch_executor **executor) {
  filch_status status = filch_config_check(config);
  if (status) return status;

  struct {
    filch_executor executor;
    filch_pool pool;
  } *made = filch_allocate_lines(sizeof *made);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  filch_pool_init(&made->pool, config->name ? config->name : "filch-exec", config->stack_size);
  made->pool.is_executors = true;
  init(&made->executor, &made->pool);
  filch_config_apply_fixed(&made->executor, config);
  filch_config_apply(&made->executor, config);
  atomic_init(&made->executor.starting_core, made->executor.config.core_threads);
  atomic_init(&made->executor.starting_most, made->executor.config.max_threads);
  filch_schedule_open(&made->executor);
  install(&made->executor);
  filch_registry_add(&made->pool);
  *executor = &made->executor;
  return FILCH_OK;
}

filch_status filch_executor_create(const filch_executor_config *config, filch_executor **executor) {
  if (!executor) return filch_fail_null("executor");
  filch_executor_config whole;
  filch_status status = filch_sized_read(&filch_sized_config, config, &whole);
  return status ? status : create(&whole, executor);
}

filch_pool *filch_executor_pool(filch_executor *executor) {
  return executor ? executor->pool : filch_common_pool();
}

unsigned filch_executor_prestart(filch_executor *executor, unsigned count) {
  filch_pool *pool = filch_executor_or_common(executor)->pool;
  unsigned started = 0;
  while (started < count && !filch_crew_hire(pool, FILCH_HIRE_BELOW_CORE, (struct filch_job){0})) {
    started++;
  }
  return started;
}

static const struct filch_sized_struct sized_counters =
    FILCH_SIZED_STRUCT("counters", filch_executor_counters, FILCH_EXECUTOR_COUNTERS_INIT, rejected);

filch_status filch_executor_get_counters(filch_executor *executor,
                                         filch_executor_counters *counters) {
  if (!counters) return filch_fail_null("counters");
  executor = filch_executor_or_common(executor);
  filch_pool *pool = executor->pool;
  if (filch_pool_check_own(pool)) return FILCH_INHERITED;

  filch_executor_counters whole = FILCH_EXECUTOR_COUNTERS_INIT;
  const struct filch_worker *worker;
  for (size_t i = 0; (worker = filch_roster_at(&pool->workers, i)); i++) {
    whole.completed += LOAD(&worker->tasks_completed, ACQUIRE); /* from filch_executor_after */
    whole.active_threads += LOAD(&worker->is_active, RELAXED);
  }
  whole.threads = LOAD(&pool->crew.size, ACQUIRE); /* from a retiring worker */
  whole.largest_threads = LOAD(&pool->crew.largest, RELAXED);
  whole.idle_threads = filch_roster_count_flagged(&pool->workers);
  whole.queued = filch_queue_discounted_size(&pool->queue);
  whole.scheduled = filch_schedule_count(executor);
  int64_t submitted = (int64_t)filch_queue_total(&pool->queue) + LOAD(&executor->unqueued, RELAXED);
  /* A task can finish before its submitter has counted it. */
  whole.submitted = submitted > (int64_t)whole.completed ? (uint64_t)submitted : whole.completed;
  whole.failed = LOAD(&executor->failed, RELAXED);
  whole.rejected = LOAD(&executor->rejected, RELAXED);
  return filch_sized_write(&sized_counters, counters, &whole);
}
