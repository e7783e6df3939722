/* A load, as a user describes it and as the list of tasks that every pool is given. */
#ifndef BENCH_LATENCY_LOAD_H
#define BENCH_LATENCY_LOAD_H

#include <stdbool.h>
#include <stddef.h>

#include "bench/latency/protocol.h"

enum { MAX_TASKS = 2000000, BUILT_IN_LOADS = 3 };

typedef struct {
  const char *name;
  int64_t burst; /* so many tasks at once, in place of a rate and a duration */
  double rate;   /* per second */
  int64_t duration;
  int64_t cpu;
  int64_t block;
  double blocking_percent;
} load;

extern const load built_in_loads[BUILT_IN_LOADS];

typedef struct {
  plan plan;
  task *tasks; /* by due time; the caller frees them */
} schedule;

size_t load_task_count(const load *of);

/* The same load always gives the same schedule. `cap` is the time from the last arrival to the
 * cut-off, or 0 for the default. */
schedule load_schedule(const load *of, int64_t cap);

typedef struct {
  char text[160];
} load_description;

load_description load_describe(const load *of);

#endif
