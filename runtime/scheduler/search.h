/* Where an idle worker looks for work. */
#ifndef FILCH_RUNTIME_SCHEDULER_SEARCH_H
#define FILCH_RUNTIME_SCHEDULER_SEARCH_H

#include "runtime/group/group.h"
#include "runtime/pool/idle.h"

static inline bool filch_take_outside(struct filch_worker *worker, struct filch_work *work) {
  filch_pool *pool = worker->lane.pool;
  struct filch_queue_peek peek;
  enum filch_take seen;
  while ((seen = filch_queue_peek(&pool->queue, &worker->reader, &peek)) != FILCH_TAKE_EMPTY) {
    if (seen != FILCH_TAKE_JOB) continue;
    struct filch_front *front = filch_pool_front(pool);
    bool is_timed = filch_sampler_peek(&pool->sampler, peek.position, &worker->sample);
    if (front ? front->claim(front, &peek) : filch_queue_claim(&pool->queue, &peek)) {
      *work = (struct filch_work){is_timed ? FILCH_WORK_TIMED : FILCH_WORK_OUTSIDE, peek.job};
      return true;
    }
    filch_cpu_relax();
  }
  return false;
}

static inline bool filch_worker_take_piece(struct filch_worker *worker, struct filch_work *work) {
  work->kind = FILCH_WORK_SPAWNED;
  return filch_take_piece(worker->lane.pool, &worker->piece_reader, &work->job);
}

/* Takes a spawned task from one other worker, picked at random. */
bool filch_take_others_spawned(struct filch_worker *worker, struct filch_work *work);

/*
 * Looks once, or for a while if it `may_spin`. If its last look `saw_work`, it visits every listed
 * lane and rescues forks without waiting. If it finds work, the worker no longer counts as
 * searching.
 */
bool filch_search(struct filch_worker *worker, bool may_spin, bool saw_work,
                  struct filch_work *work);

/* The last look before a sleep. If it sees nothing, whoever makes more work will wake a worker. */
bool filch_search_sees_work(filch_pool *pool, const struct filch_lane *own);

/* The same look for all but queued tasks. */
bool filch_search_sees_pieces(filch_pool *pool, const struct filch_lane *own);

/* Whether there is an offer or an entry in the queue of pieces, besides the one sighted. */
bool filch_search_sees_shared_pieces(filch_pool *pool, enum filch_sighting besides);

/* A look that disturbs nobody, and may miss a fork. */
bool filch_search_glimpses_pieces(filch_pool *pool);

#endif
