/* Where an idle worker looks for work. */
#ifndef FILCH_RUNTIME_SEARCH_H
#define FILCH_RUNTIME_SEARCH_H

#include "runtime/pool.h"

static inline bool filch_take_outside(struct filch_worker *worker, struct filch_work *work) {
  work->kind = FILCH_WORK_OUTSIDE;
  return filch_queue_take(&worker->lane.pool->queue, &worker->reader, &work->job);
}

/* Looks once, or for a while if it `may_spin`. With `insist`, it rescues forks without waiting. */
bool filch_search(struct filch_worker *worker, bool may_spin, bool insist, struct filch_work *work);

/* The last look before a sleep. If it sees nothing, whoever makes more work will wake a worker. */
bool filch_search_sees_work(struct filch_worker *worker);

#endif
