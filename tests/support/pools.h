// Pools and small jobs that many tests need.
#ifndef FILCH_TESTS_SUPPORT_POOLS_H
#define FILCH_TESTS_SUPPORT_POOLS_H

#include <filch/filch.h>

#include "tests/support/check.h"
#include "tests/support/latch.h"

// What the workers of pool_of() are named after.
#define WORKER_NAME "worker"

#define CHECK_OK(call) CHECK((call) == FILCH_OK)

filch_pool *pool_of(unsigned workers);

// The sum over all of the pool's workers.
filch_worker_counters pool_counters(const filch_pool *pool);

// Has a worker call `fn(arg)`, and waits for that outside the library.
void run_on_worker(filch_pool *pool, void (*fn)(void *), void *arg);

void do_nothing(void *unused);

long serial_fib(int n);
FILCH_TASK_DECLARE(long, fib, (int, n));

// The sum of 1 to `depth`, with a fork left open at every level.
FILCH_TASK_DECLARE(long, deep_sum, (int, depth));

// The sum of 0 to `count` - 1, from that many forks that are all open at once.
FILCH_TASK_DECLARE(long, wide_sum, (int, count));

// These return only if `parties` threads share the job, since each piece blocks until all run.
// The first makes all the forks on one thread, and the second halves the job.
FILCH_TASK_DECLARE(void, meet_in_a_row, (struct latch *, meeting), (int, parties));
FILCH_TASK_DECLARE(void, meet_in_a_tree, (struct latch *, meeting), (int, parties));

// Runs both of those.
void check_threads_meet(filch_pool *pool, int parties);

#endif
