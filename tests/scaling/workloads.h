// Jobs whose size follows the pool's, so a cost per task that rises has outgrown the work.
#ifndef FILCH_TESTS_SCALING_WORKLOADS_H
#define FILCH_TESTS_SCALING_WORKLOADS_H

#include <filch/pool.h>

#include "tests/scaling/events.h"

struct workload {
  const char *name;
  // Runs that many tasks, and returns once they have ended.
  void (*run)(filch_pool *pool, unsigned tasks);
  unsigned tasks_per_thread;
};

// The last has no name.
extern const struct workload workloads[];

struct costs {
  double per_task[EVENTS];
};

// Runs jobs on a new pool, each from a standstill, until they have had `threads` threads in all.
struct costs measure(const struct workload *workload, unsigned workers, unsigned threads);

#endif
