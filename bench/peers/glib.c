/* GLib: an exclusive GThreadPool, with a GAsyncQueue for replies. Its queue has no bound. */
#include <err.h>
#include <glib.h>

#include "bench/runner/contender.h"
#include "bench/workloads/executor/kernels.h"

static GThreadPool *pool;
static GAsyncQueue *replies;

/* Neither queue takes NULL as an item. */
static char request, yes, no;

static void run_empty_task(gpointer item, gpointer unused) { count_task(NULL); }

static void run_and_reply(gpointer item, gpointer unused) {
  g_async_queue_push(replies, runs_elsewhere() ? &yes : &no);
}

static void submit(int64_t count) {
  for (int64_t i = 0; i < count; i++) g_thread_pool_push(pool, &request, NULL);
}

static bool trip(void) {
  g_thread_pool_push(pool, &request, NULL);
  return g_async_queue_pop(replies) == &yes;
}

static int64_t flood(int64_t tasks, void *data) { return flood_from_one_thread(submit, tasks); }
static int64_t crowd(int64_t tasks, void *data) { return flood_from_four_threads(submit, tasks); }
static int64_t busy_trips(int64_t trips, void *data) { return trips_back_to_back(trip, trips); }
static int64_t idle_trips(int64_t trips, void *data) { return trips_after_idling(trip, trips); }
static int64_t pinned_trips(int64_t trips, void *data) { return trips_on_one_cpu(trip, trips); }
static int64_t timed_trips(int64_t ms, void *data) { return trips_for(trip, ms); }

bench_job *contender_start(const char *workload, unsigned threads) {
  static const named_job jobs[] = {
      {"execute", flood},
      {"execute-bounded", flood},
      {"execute-4x4", crowd},
      {"execute-4x4-bounded", crowd},
      {"round-trip", busy_trips},
      {"round-trip-idle", idle_trips},
      {"round-trip-pinned", pinned_trips},
      {"round-trip-busy", timed_trips},
      {NULL, NULL},
  };
  bench_job *job = find_job(jobs, workload);
  if (!job) return NULL;
  GFunc task = job == flood || job == crowd ? run_empty_task : run_and_reply;
  GError *error = NULL;
  pool = g_thread_pool_new(task, NULL, (gint)threads, TRUE, &error);
  if (error) errx(1, "GThreadPool: %s", error->message);
  replies = g_async_queue_new();
  return job;
}
