/* What pools and executors are doing, read without stopping them. */
#ifndef FILCH_METRICS_H
#define FILCH_METRICS_H

#include <filch/executor.h>

/** Buckets end at 100 ns, 200 ns, 500 ns, 1 us and so on to 100 s. The last has no end. */
#define FILCH_HISTOGRAM_BUCKETS 29

/**
 * Durations of the tasks that came from outside the pool, which all of an executor's do. A trickle
 * of tasks is timed in full. In a flood, random ones are, and each counts for those around it.
 */
typedef struct filch_histogram {
  uint64_t samples; /**< tasks that were timed */
  uint64_t count;   /**< tasks that they stand for: the sum of the buckets */
  double sum_ns;
  uint64_t buckets[FILCH_HISTOGRAM_BUCKETS];
} filch_histogram;

/** The longest duration that falls in a bucket, numbered from 0. `FILCH_FOREVER` for the last. */
FILCH_API int64_t filch_histogram_bound(unsigned bucket);

/**
 * The duration that `fraction` of the tasks stayed within, such as 0.99, interpolated in its
 * bucket. 0 if the histogram is empty or NULL. A fraction outside 0 to 1 counts as the nearer of
 * the two.
 */
FILCH_API int64_t filch_histogram_quantile(const filch_histogram *histogram, double fraction);

/** Start from `FILCH_METRICS_INIT`. The figures agree with each other while nothing changes. */
typedef struct filch_metrics {
  size_t size; /**< of this struct, so that it can grow */
  char name[FILCH_MAX_NAME_LENGTH + 1];
  unsigned id;      /**< no other live pool has it; it is used again once this one is destroyed */
  bool is_executor; /**< the common pool is one from the first use of the common executor */

  unsigned core_threads, max_threads;
  unsigned threads, largest_threads; /**< spares included */
  unsigned busy_threads;             /**< neither asleep nor looking for work */
  unsigned blocked_threads;          /**< those of them that are known to be blocked */
  unsigned spares, max_spares;
  size_t queued, queue_capacity;

  uint64_t started; /**< tasks from outside that a worker has taken */
  uint64_t steals, sleeps;
  uint64_t spare_cap_hits; /**< times that more threads were blocked than spares are allowed */

  /* As in `filch_executor_counters`. 0 unless it is an executor. */
  size_t scheduled;
  uint64_t submitted, completed, failed, rejected;

  filch_histogram queue_wait; /**< from being queued, or handed to a thread, until being taken */
  filch_histogram run_time;   /**< hooks and inline stages included */
} filch_metrics;

#ifdef __cplusplus
#define FILCH_METRICS_INIT              \
  [] {                                  \
    filch_metrics empty = {};           \
    empty.size = sizeof(filch_metrics); \
    return empty;                       \
  }()
#else
#define FILCH_METRICS_INIT \
  { .size = sizeof(filch_metrics) }
#endif

/** Takes a snapshot. Any thread; waits for no task. @return `FILCH_INVALID`. */
FILCH_API filch_status filch_pool_metrics(const filch_pool *pool, filch_metrics *metrics);

/** `filch_pool_metrics` for an executor. */
FILCH_API filch_status filch_executor_metrics(filch_executor *executor, filch_metrics *metrics);

/**
 * Takes a snapshot of every pool and executor in the process, then shows them to `visit` in order
 * of id. Any thread, `visit` included, may create and destroy pools meanwhile. Starts no pool.
 * @return `FILCH_INVALID` or `FILCH_NO_MEMORY`, before any visit.
 */
FILCH_API filch_status filch_metrics_each(void (*visit)(void *user, const filch_metrics *metrics),
                                          void *user);

/**
 * The same snapshots in Prometheus's text format, version 0.0.4. The caller frees `*text` with
 * `free`. @return `FILCH_INVALID` or `FILCH_NO_MEMORY`, leaving `*text` as it was.
 */
FILCH_API filch_status filch_metrics_prometheus(char **text);

#endif
