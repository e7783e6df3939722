#include "executor/monitor/metrics.h"

#include <stdlib.h>
#include <string.h>

#include "executor/core/executor.h"
#include "runtime/base/sized_struct.h"

unsigned filch_metrics_busy_threads(const filch_pool *pool) {
  unsigned threads = LOAD(&pool->crew.size, RELAXED);
  unsigned idle = filch_roster_count_flagged(&pool->workers) + LOAD(&pool->searching, RELAXED);
  return threads > idle ? threads - idle : 0; /* one that is going to sleep is counted twice */
}

static void read_threads(filch_pool *pool, filch_metrics *metrics) {
  struct filch_crew *crew = &pool->crew;
  pthread_mutex_lock(&crew->name_lock);
  memcpy(metrics->name, crew->name, strlen(crew->name));
  pthread_mutex_unlock(&crew->name_lock);
  metrics->core_threads = LOAD(&crew->core, RELAXED);
  metrics->max_threads = LOAD(&crew->most, RELAXED);
  metrics->threads = LOAD(&crew->size, RELAXED);
  metrics->largest_threads = LOAD(&crew->largest, RELAXED);
  metrics->busy_threads = filch_metrics_busy_threads(pool);

  const struct filch_worker *worker;
  for (size_t i = 0; (worker = filch_roster_at(&pool->workers, i)); i++) {
    metrics->started += LOAD(&worker->outside_tasks, RELAXED);
    metrics->steals += LOAD(&worker->steals, RELAXED);
    metrics->sleeps += LOAD(&worker->sleeps, RELAXED);
  }
}

static void read_spares(const struct filch_spares *spares, filch_metrics *metrics) {
  metrics->blocked_threads = LOAD(&spares->declared, RELAXED) + LOAD(&spares->stalled, RELAXED);
  metrics->spares = LOAD(&spares->hired, RELAXED);
  metrics->max_spares = LOAD(&spares->cap, RELAXED);
  metrics->spare_cap_hits = LOAD(&spares->cap_hits, RELAXED);
}

static void read_executor(filch_executor *executor, filch_metrics *metrics) {
  filch_executor_counters counters = FILCH_EXECUTOR_COUNTERS_INIT;
  filch_executor_get_counters(executor, &counters);
  metrics->is_executor = true;
  metrics->queue_capacity = LOAD(&executor->capacity, RELAXED);
  metrics->scheduled = counters.scheduled;
  metrics->submitted = counters.submitted;
  metrics->completed = counters.completed;
  metrics->failed = counters.failed;
  metrics->rejected = counters.rejected;
}

static void read_pool(filch_pool *pool, filch_metrics *metrics) {
  *metrics = (filch_metrics)FILCH_METRICS_INIT;
  metrics->id = pool->listing.id;
  read_threads(pool, metrics);
  read_spares(&pool->spares, metrics);
  metrics->queued = filch_queue_discounted_size(&pool->queue);
  metrics->queue_capacity = FILCH_UNBOUNDED;
  struct filch_front *front = filch_pool_front(pool);
  if (front) read_executor(filch_executor_of(front), metrics);
  filch_histogram_read(&pool->sampler.queue_wait, &metrics->queue_wait);
  filch_histogram_read(&pool->sampler.run_time, &metrics->run_time);
  filch_sampler_refresh(pool, filch_now()); /* its workers may never be idle enough to do so */
}

static const struct filch_sized_struct sized_metrics =
    FILCH_SIZED_STRUCT("metrics", filch_metrics, FILCH_METRICS_INIT, run_time);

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

filch_status filch_metrics_collect(struct filch_snapshots *snapshots) {
  filch_pool *first = filch_registry_lock();
  size_t count = 0;
  for (const filch_pool *pool = first; pool; pool = pool->listing.next) count++;
  filch_metrics *all = count ? malloc(count * sizeof *all) : NULL, *next = all;
  for (filch_pool *pool = first; pool && all; pool = pool->listing.next) read_pool(pool, next++);
  filch_registry_unlock();
  *snapshots = (struct filch_snapshots){all, all ? count : 0};
  return count && !all ? filch_fail(FILCH_NO_MEMORY) : FILCH_OK;
}

filch_status filch_metrics_each(void (*visit)(void *user, const filch_metrics *metrics),
                                void *user) {
  if (!visit) return filch_fail_null("visit");
  struct filch_snapshots snapshots;
  filch_status status = filch_metrics_collect(&snapshots);
  for (size_t i = 0; i < snapshots.count; i++) visit(user, &snapshots.all[i]);
  free(snapshots.all);
  return status;
}
