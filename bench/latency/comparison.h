/* A comparison is one load, played against each pool in turn. */
#ifndef BENCH_LATENCY_COMPARISON_H
#define BENCH_LATENCY_COMPARISON_H

#include "bench/latency/contender.h"
#include "bench/latency/options.h"
#include "bench/latency/summary.h"

enum { MAX_RUNS = 2 * MAX_POOLS + 8 };

typedef struct {
  contender pool;
  outcome *outcomes;
  cost cost;
  summary summary;
} run;

typedef struct {
  const load *load;
  unsigned workers;
  schedule schedule;
  run runs[MAX_RUNS];
  size_t run_count;
} comparison;

/* Fills a zeroed comparison with its schedule and pools. Exits with a message on bad input. */
void comparison_prepare(comparison *self, const latency_options *options, const load *given);

/* Exits with a message if a runner fails. */
void comparison_play(comparison *self, const latency_options *options);

bool comparison_has(const comparison *self, task_class kind);

/* The tasks that pools are judged by: the short ones, if there are any. */
static inline task_class comparison_judged(const comparison *self) {
  return comparison_has(self, SHORT_TASKS) ? SHORT_TASKS : BLOCKING_TASKS;
}

void comparison_release(comparison *self);

#endif
