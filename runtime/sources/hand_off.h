/* A task that is given to one worker, as that is started or woken. */
#ifndef FILCH_RUNTIME_SOURCES_HAND_OFF_H
#define FILCH_RUNTIME_SOURCES_HAND_OFF_H

#include <assert.h>

#include "runtime/sources/source.h"

/* Gives the job to a sleeping worker. False if there is none. */
static inline bool filch_hand_off(filch_pool *pool, struct filch_job job) {
  struct filch_worker *sleeper = filch_bitmap_clear_first(&pool->workers);
  if (!sleeper) return false;
  assert(!sleeper->handed.fn);
  FETCH_ADD(&pool->searching, 1, SEQ_CST); /* as any waker does, against filch_supply */
  FETCH_ADD(&pool->bypassed, 1, RELAXED);
  filch_worker_hand(sleeper, job);
  filch_worker_wake(sleeper);
  return true;
}

static inline bool filch_hand_off_spot(struct filch_search *search) {
  return search->worker->handed.fn != NULL;
}

static inline bool filch_hand_off_take(struct filch_search *search, struct filch_work *work) {
  struct filch_worker *worker = search->worker;
  *work = (struct filch_work){worker->sample.weight ? FILCH_WORK_TIMED : FILCH_WORK_OUTSIDE,
                              worker->handed};
  worker->handed.fn = NULL;
  return work->job.fn != NULL;
}

static const struct filch_source filch_hand_off_source = {
    .demand = FILCH_DEMAND_TASK, .spot = filch_hand_off_spot, .take = filch_hand_off_take};

#endif
