#include "executor/monitor/metrics.h"

#include "executor/schedule/schedule.h"
#include "runtime/base/sized_struct.h"
#include "runtime/scheduler/registry.h"
#include "runtime/scheduler/snapshot.h"

static const struct filch_sized_struct sized_counters =
    FILCH_SIZED_STRUCT("counters", filch_executor_counters, FILCH_EXECUTOR_COUNTERS_INIT, rejected);
static const struct filch_sized_struct sized_metrics =
    FILCH_SIZED_STRUCT("metrics", filch_metrics, FILCH_METRICS_INIT, run_time);

static filch_executor_counters counters_of(const filch_executor *executor,
                                           const struct filch_snapshot *now) {
  int64_t submitted = (int64_t)now->admitted - LOAD(&executor->written_off, RELAXED);
  return (filch_executor_counters){
      .size = sizeof(filch_executor_counters),
      .threads = now->threads,
      .largest_threads = now->largest_threads,
      .active_threads = now->active_threads,
      .idle_threads = now->idle_threads,
      .queued = now->queued,
      .scheduled = filch_schedule_count(executor),
      /* A task can finish before its submitter has counted it. */
      .submitted = submitted > (int64_t)now->completed ? (uint64_t)submitted : now->completed,
      .completed = now->completed,
      .failed = LOAD(&executor->failed, RELAXED),
      .rejected = LOAD(&executor->rejected, RELAXED)};
}

filch_status filch_executor_get_counters(filch_executor *executor,
                                         filch_executor_counters *counters) {
  if (!counters) return filch_fail_null("counters");
  if (filch_executor_resolve(&executor)) return FILCH_INHERITED;
  struct filch_snapshot now = filch_pool_snapshot(executor->pool);
  filch_executor_counters whole = counters_of(executor, &now);
  return filch_sized_write(&sized_counters, counters, &whole);
}

static void read_pool(filch_pool *pool, filch_metrics *metrics) {
  struct filch_snapshot now = filch_pool_snapshot(pool);
  filch_pool_read_metrics(pool, &now, metrics);
  struct filch_client *client = filch_pool_client(pool);
  if (!client) return;
  filch_executor_counters counters = counters_of(filch_executor_of(client), &now);
  metrics->is_executor = true;
  metrics->queue_capacity = LOAD(&filch_executor_of(client)->capacity, RELAXED);
  metrics->scheduled = counters.scheduled;
  metrics->submitted = counters.submitted;
  metrics->completed = counters.completed;
  metrics->failed = counters.failed;
  metrics->rejected = counters.rejected;
}

filch_status filch_pool_metrics(const filch_pool *pool, filch_metrics *metrics) {
  if (!metrics) return filch_fail_null("metrics");
  filch_pool *meant = filch_pool_or_default(pool);
  if (filch_pool_check_own(meant)) return FILCH_INHERITED;
  filch_metrics whole;
  read_pool(meant, &whole);
  return filch_sized_write(&sized_metrics, metrics, &whole);
}

filch_status filch_executor_metrics(filch_executor *executor, filch_metrics *metrics) {
  return filch_pool_metrics(filch_executor_or_common(executor)->pool, metrics);
}

filch_status filch_metrics_collect(filch_metrics **all, size_t *count) {
  filch_pool *first = filch_registry_lock();
  *count = 0;
  for (const filch_pool *pool = first; pool; pool = filch_registry_next(pool)) ++*count;
  filch_metrics *next = *all = *count ? malloc(*count * sizeof **all) : NULL;
  for (filch_pool *pool = first; pool && next; pool = filch_registry_next(pool)) {
    read_pool(pool, next++);
  }
  filch_registry_unlock();
  return *count && !*all ? filch_fail(FILCH_NO_MEMORY) : FILCH_OK;
}

filch_status filch_metrics_each(void (*visit)(void *user, const filch_metrics *metrics),
                                void *user) {
  if (!visit) return filch_fail_null("visit");
  filch_metrics *all;
  size_t count;
  filch_status status = filch_metrics_collect(&all, &count);
  for (size_t i = 0; all && i < count; i++) visit(user, &all[i]);
  free(all);
  return status;
}
