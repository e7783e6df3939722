/* How a worker that has found nothing goes to sleep, so that no work is left behind. */
#ifndef FILCH_RUNTIME_SCHEDULER_SLEEP_H
#define FILCH_RUNTIME_SCHEDULER_SLEEP_H

#include "runtime/pool/pool.h"

enum filch_waking { FILCH_WAKING_WOKEN, FILCH_WAKING_SAW_WORK, FILCH_WAKING_RETIRED };

/* Takes a searcher to sleep and back to searching, unless it retires. */
enum filch_waking filch_idle_sleep(struct filch_worker *worker, int64_t idle_since);

/* Waits until no task is queued or running. One thread at a time. */
void filch_idle_await_quiet(filch_pool *pool);

#endif
