/* A trial is one workload, run in turns by every runner at every thread count. */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include <jansson.h>
#include <stdbool.h>

#include "bench/common/process.h"
#include "bench/driver/options.h"

typedef enum { ENTRY_OK, ENTRY_ABSENT, ENTRY_CAPPED, ENTRY_WRONG, ENTRY_FAILED } entry_state;
extern const char *const state_names[];

/* One runner at one thread count. */
typedef struct {
  const runner *runner;
  unsigned threads;
  entry_state state;
  json_t *samples; /* an array of values for each metric */
  process child;
  double run_ms; /* how long its latest runs took, with their untimed parts */
} entry;

typedef struct {
  const bench_options *options;
  const bench_workload *workload;
  int64_t size;
  int64_t answer;
  const unsigned *threads; /* the workload's own count, or else those of the options */
  size_t thread_count;
  entry entries[MAX_RUNNERS * MAX_THREAD_COUNTS]; /* in the order of the runners */
  size_t entry_count;
} trial;

/* Fills a zeroed trial. Returns false, having said why, if a runner failed or answered wrongly. */
bool trial_run(trial *self, const bench_options *options, const bench_workload *workload);

void trial_release(trial *self);

#endif
