/* What the outcomes of one run come to. Every latency counts from the task's due time. */
#ifndef BENCH_LATENCY_SUMMARY_H
#define BENCH_LATENCY_SUMMARY_H

#include "bench/latency/load.h"

/* A task that the generator offered later than this counts as late. */
#define LATENESS MILLISECOND

typedef enum { SHORT_TASKS, BLOCKING_TASKS, TASK_CLASSES } task_class;
extern const char *const class_names[TASK_CLASSES];

static inline task_class class_of(const task *of) {
  return of->block ? BLOCKING_TASKS : SHORT_TASKS;
}

typedef struct {
  const char *name;
  double fraction;
} percentile;

enum { PERCENTILES = 4 };
extern const percentile reported_percentiles[PERCENTILES];

typedef struct {
  double *ms; /* sorted */
  size_t count;
} latencies;

typedef struct {
  /* Rejected tasks are left out. Unfinished ones count up to the cut-off, which flatters them. */
  latencies queue_wait[TASK_CLASSES];
  latencies end_to_end[TASK_CLASSES];
  size_t completed, rejected, unfinished;
  double finished_ms; /* when the last task ended, or the cut-off if some did not */
  double per_second;  /* completed tasks */
  size_t late;
  double worst_lag_ms;
} summary;

static inline double in_ms(int64_t time) { return (double)time / MILLISECOND; }

/* The moment itself, or the cut-off if it had not come by then. */
int64_t at_the_latest(int64_t moment, const plan *run);

summary summarise(const schedule *played, const outcome *outcomes);
void summary_release(summary *self);

/* By nearest rank, so it is always a latency that occurred. NaN if there are none. */
double latency_at(const latencies *of, double fraction);

#endif
