/* Pieces that any thread may add: a group's call for a worker, or an external thread's spawn. */
#ifndef FILCH_RUNTIME_SOURCES_POSTED_H
#define FILCH_RUNTIME_SOURCES_POSTED_H

#include "runtime/sources/source.h"

/* The storage with which a job can be posted even if there is no memory. */
struct filch_post {
  struct filch_job job;
  struct filch_post *next;
};

/* The caller then calls filch_supply. The first gives false if there is no memory. */
bool filch_post_job(filch_pool *pool, struct filch_job job);
void filch_post(filch_pool *pool, struct filch_post *post);

/* For a thread that is not one of the pool's workers. */
bool filch_posted_pop(filch_pool *pool, struct filch_job *job);

static inline size_t filch_posted_estimate(const filch_pool *pool) {
  if (GLANCE(&pool->overflow, SEQ_CST)) return SIZE_MAX; /* against filch_post */
  return filch_queue_is_empty(&pool->posted) ? 0 : filch_queue_size(&pool->posted);
}

bool filch_posted_take_for(struct filch_worker *worker, struct filch_work *work);

static inline bool filch_posted_next(struct filch_worker *worker, struct filch_work *work) {
  return UNLIKELY(filch_posted_estimate(worker->slot.pool)) && filch_posted_take_for(worker, work);
}

static inline void filch_posted_leave(struct filch_worker *worker) {
  filch_queue_release_reader(&worker->slot.pool->posted, &worker->posted_reader);
}

static const struct filch_source filch_posted_source = {.demand = FILCH_DEMAND_PIECE,

                                                        .next = filch_posted_next,
                                                        .estimate = filch_posted_estimate,
                                                        .leave = filch_posted_leave};

#endif
