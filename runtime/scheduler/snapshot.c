#include "runtime/scheduler/snapshot.h"

#include <string.h>

#include "runtime/base/sized_struct.h"
#include "runtime/os/clock.h"
#include "runtime/scheduler/registry.h"

struct filch_snapshot filch_pool_snapshot(const filch_pool *pool) {
  struct filch_snapshot now = {0};
  const struct filch_worker *worker;
  FILCH_FOR_EACH_WORKER(worker, pool) {
    now.completed += LOAD(&worker->tasks_completed, ACQUIRE); /* from filch_count_end */
    now.active_threads += LOAD(&worker->is_active, RELAXED);
    now.started += LOAD(&worker->outside_tasks, RELAXED);
    now.steals += LOAD(&worker->slot.steals, RELAXED);
    now.sleeps += LOAD(&worker->sleeps, RELAXED);
  }
  now.threads = filch_pool_thread_count(pool);
  now.largest_threads = LOAD(&pool->threads.largest, RELAXED);
  if (now.largest_threads < now.threads) now.largest_threads = now.threads; /* one is starting */
  now.idle_threads = filch_bitmap_count_set(&pool->workers);
  unsigned free = now.idle_threads + LOAD(&pool->searching, RELAXED);
  now.busy_threads = now.threads > free ? now.threads - free : 0; /* one may be counted twice */
  now.queued = filch_queue_live_size(&pool->queue);
  now.admitted = filch_queue_total(&pool->queue) + LOAD(&pool->bypassed, RELAXED);

  const struct filch_spares *spares = &pool->spares;
  now.blocked_threads = LOAD(&spares->declared, RELAXED) + LOAD(&spares->stalled, RELAXED);
  now.spares = LOAD(&spares->count, RELAXED);
  now.max_spares = LOAD(&spares->cap, RELAXED);
  now.has_stall_watch = LOAD(&spares->has_watch, RELAXED);
  now.spare_cap_hits = LOAD(&spares->cap_hits, RELAXED);
  return now;
}

void filch_pool_read_metrics(filch_pool *pool, const struct filch_snapshot *snapshot,
                             filch_metrics *metrics) {
  *metrics = (filch_metrics){.size = sizeof *metrics,
                             .id = pool->id,
                             .core_threads = LOAD(&pool->threads.core, RELAXED),
                             .max_threads = LOAD(&pool->threads.max, RELAXED),
                             .threads = snapshot->threads,
                             .largest_threads = snapshot->largest_threads,
                             .busy_threads = snapshot->busy_threads,
                             .blocked_threads = snapshot->blocked_threads,
                             .spares = snapshot->spares,
                             .max_spares = snapshot->max_spares,
                             .spare_cap_hits = snapshot->spare_cap_hits,
                             .queued = snapshot->queued,
                             .queue_capacity = FILCH_QUEUE_UNBOUNDED,
                             .started = snapshot->started,
                             .steals = snapshot->steals,
                             .sleeps = snapshot->sleeps};
  pthread_mutex_lock(&pool->threads.name_lock);
  memcpy(metrics->name, pool->threads.name, strlen(pool->threads.name));
  pthread_mutex_unlock(&pool->threads.name_lock);
  filch_histogram_read(&pool->sampler.queue_wait, &metrics->queue_wait);
  filch_histogram_read(&pool->sampler.run_time, &metrics->run_time);
  filch_sampler_refresh(&pool->sampler, filch_now()); /* workers do so only when idle */
}

unsigned filch_pool_workers(const filch_pool *pool) {
  pool = filch_pool_or_default(pool);
  if (pool->threads.follows_cpus) filch_cpu_watch_poll(filch_clock_now());
  return LOAD(&pool->threads.core, RELAXED);
}

static const struct filch_sized_struct sized_counters = FILCH_SIZED_STRUCT(
    "counters", filch_worker_counters, FILCH_WORKER_COUNTERS_INIT, outside_tasks);

filch_status filch_pool_worker_counters(const filch_pool *pool, unsigned worker,
                                        filch_worker_counters *counters) {
  if (!counters) return filch_fail_null("counters");
  pool = filch_pool_or_default(pool);
  if (filch_pool_check_own(pool)) return FILCH_INHERITED;
  const struct filch_worker *found = filch_bitmap_at(&pool->workers, worker);
  if (!found) return filch_fail_because(FILCH_INVALID, "the pool has no worker %u", worker);
  filch_worker_counters whole = {.steals = LOAD(&found->slot.steals, RELAXED),
                                 .sleeps = LOAD(&found->sleeps, RELAXED),
                                 .outside_tasks = LOAD(&found->outside_tasks, RELAXED)};
  return filch_sized_write(&sized_counters, counters, &whole);
}
