/* What a worker does when it has no work: it searches, sleeps and at last retires. */
#ifndef FILCH_RUNTIME_SCHEDULER_IDLE_H
#define FILCH_RUNTIME_SCHEDULER_IDLE_H

#include "runtime/sources/source.h"

/* Searches and sleeps by turns. False if the worker has retired instead. */
bool filch_idle_await_work(struct filch_worker *worker, struct filch_work *work);

/* If true, the caller must take no more work. `idle_since` is FILCH_FOREVER between two tasks. */
bool filch_worker_retire(filch_pool *pool, int64_t idle_since);

/* Waits until no task is queued or running. One thread at a time. */
void filch_idle_await_quiet(filch_pool *pool);

#endif
