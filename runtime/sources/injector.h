/* The injection queue as a source: the way into a pool for tasks from outside. */
#ifndef FILCH_RUNTIME_SOURCES_INJECTOR_H
#define FILCH_RUNTIME_SOURCES_INJECTOR_H

#include "runtime/pool/supply.h"
#include "runtime/sources/source.h"

/*
 * Queues `job` unless `limit` are waiting: FILCH_REJECTED. FILCH_NO_THREAD means that the pool has
 * no worker, or is closed; starting one with the job tells which. It sets no message.
 */
static inline filch_status filch_inject(filch_pool *pool, struct filch_job job, size_t limit) {
  enum filch_push pushed = LIKELY(filch_sampler_gap(&pool->sampler, &pool->queue) > 0)
                               ? filch_queue_push(&pool->queue, job, limit)
                               : filch_sampler_push(&pool->sampler, job, limit);
  if (LIKELY(pushed == FILCH_PUSH_DONE)) {
    filch_supply(pool, FILCH_DEMAND_TASK);
    return FILCH_OK;
  }
  return pushed == FILCH_PUSH_FULL     ? FILCH_REJECTED
         : pushed == FILCH_PUSH_CLOSED ? FILCH_NO_THREAD
                                       : FILCH_NO_MEMORY;
}

/* The same for the first few of a batch. Returns how many it took, which may be 0. */
size_t filch_inject_run(filch_pool *pool, filch_job_fn *fn, void *const *args, size_t count,
                        size_t limit);

/* Notified whenever a task that did not fit may do so now. */
static inline struct filch_eventcount *filch_injector_room(filch_pool *pool) { return &pool->room; }

/* How many tasks wait, not counting tombstones. */
static inline size_t filch_injector_length(const filch_pool *pool) {
  return filch_queue_live_size(&pool->queue);
}

/* `change` more entries stop counting against the limit. Returns the new number of those. */
static inline int64_t filch_injector_add_tombstones(filch_pool *pool, int64_t change) {
  int64_t tombstones = filch_queue_add_tombstones(&pool->queue, change);
  filch_eventcount_notify(&pool->room);
  return tombstones;
}

/* For a client's `claim`. With `is_tombstone`, the count of those falls before the entry goes. */
static inline bool filch_injector_claim(filch_pool *pool, const struct filch_queue_peek *peek,
                                        bool is_tombstone) {
  if (is_tombstone) filch_queue_add_tombstones(&pool->queue, -1);
  bool claimed = filch_queue_claim(&pool->queue, peek);
  if (is_tombstone && !claimed) filch_queue_add_tombstones(&pool->queue, 1);
  filch_eventcount_notify(&pool->room);
  return claimed;
}

/* For a client's `claim`: waits until the thread that is emptying the queue notifies `room`. */
void filch_injector_stand_aside(filch_pool *pool);

/* Takes the oldest job, on any thread. One whose function is `tombstone_fn` counts as such. */
bool filch_injector_pop(filch_pool *pool, filch_job_fn *tombstone_fn, struct filch_job *job);

/* Whether compacting pays: tombstones are many, and at least half of all entries. */
bool filch_injector_is_cluttered(const filch_pool *pool);

/* As filch_queue_compact. */
size_t filch_injector_compact(filch_pool *pool, bool (*is_spent)(struct filch_job),
                              struct filch_job **removed);

static inline bool filch_injector_next(struct filch_worker *worker, struct filch_work *work) {
  filch_pool *pool = worker->slot.pool;
  struct filch_queue_peek peek;
  enum filch_take seen;
  while ((seen = filch_queue_peek(&pool->queue, &worker->reader, &peek)) != FILCH_TAKE_EMPTY) {
    if (seen != FILCH_TAKE_JOB) continue;
    struct filch_client *client = filch_pool_client(pool);
    bool is_timed = filch_sampler_peek(&pool->sampler, peek.position, &worker->sample);
    if (client ? client->claim(client, &peek) : filch_queue_claim(&pool->queue, &peek)) {
      *work = (struct filch_work){is_timed ? FILCH_WORK_TIMED : FILCH_WORK_OUTSIDE, peek.job};
      return true;
    }
    filch_cpu_relax();
  }
  return false;
}

static inline bool filch_injector_spot(struct filch_search *search) {
  return filch_queue_glimpse(&search->pool->queue, &search->worker->reader);
}

static inline size_t filch_injector_estimate(const filch_pool *pool) {
  return filch_queue_size(&pool->queue);
}

/* Tombstones need a worker to remove them, but are not worth a new thread. */
static inline bool filch_injector_confirm(filch_pool *pool, enum filch_look look) {
  return look != FILCH_LOOK_FOR_THREAD || filch_injector_length(pool) > 0;
}

static inline void filch_injector_leave(struct filch_worker *worker) {
  filch_queue_release_reader(&worker->slot.pool->queue, &worker->reader);
}

static const struct filch_source filch_injector_source = {.demand = FILCH_DEMAND_TASK,
                                                          .spot = filch_injector_spot,

                                                          .next = filch_injector_next,
                                                          .estimate = filch_injector_estimate,
                                                          .confirm = filch_injector_confirm,
                                                          .leave = filch_injector_leave};

#endif
