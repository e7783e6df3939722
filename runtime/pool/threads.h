/* How many threads a pool has: its limits, and starting threads within them. */
#ifndef FILCH_RUNTIME_POOL_THREADS_H
#define FILCH_RUNTIME_POOL_THREADS_H

#include "runtime/pool/pool.h"

void filch_threads_set_limits(filch_pool *pool, const struct filch_thread_limits *limits);
struct filch_thread_limits filch_pool_limits(const filch_pool *pool);

static inline size_t filch_pool_stack_size(const filch_pool *pool) {
  return pool->threads.stack_size;
}

void filch_threads_rename(filch_pool *pool, const char *name);

enum filch_start_reason {
  FILCH_START_BELOW_ONE,
  FILCH_START_BELOW_CORE,
  FILCH_START_BELOW_MAX,
  FILCH_START_FOR_PIECES,     /* in an executor, until the core or the CPUs are busy */
  FILCH_START_SPARE,          /* for a blocked worker */
  FILCH_START_SPARE_FOR_WORK, /* for a lender too */
  FILCH_START_STAND_IN,       /* past every limit, to run a task for a worker that waits for it */
};

/* Whether some worker should retire after its task. */
bool filch_threads_are_over_ceiling(const filch_pool *pool);

/* Takes no lock, so filch_threads_start asks again under the lock. */
bool filch_threads_are_enough(const filch_pool *pool, enum filch_start_reason reason);

/*
 * Starts a worker, which runs `first` if that has a function. FILCH_REJECTED if there are enough;
 * otherwise FILCH_SHUT_DOWN, FILCH_NO_MEMORY, FILCH_NO_THREAD or FILCH_INHERITED. Sets no message.
 */
filch_status filch_threads_start(filch_pool *pool, enum filch_start_reason reason,
                                 struct filch_job first);

/* Starts workers up to the core size. */
filch_status filch_threads_start_core(filch_pool *pool);

/* Starts a worker that begins by searching, unless another is about to. */
void filch_threads_start_searcher(filch_pool *pool, enum filch_start_reason reason);

/* Tells the pool's client of the event, or calls its hook. No lock may be held. */
void filch_pool_announce(filch_pool *pool, enum filch_pool_event event);

/* Frees the workers of a pool that has ended. */
void filch_threads_destroy(filch_pool *pool);

/* A worker that retires counts itself out under the pool's lock. As it exits, it vacates. */
void filch_threads_count_out(filch_pool *pool);
void filch_threads_vacate(struct filch_worker *worker);

static inline struct filch_thread_limits filch_pool_fixed_size(unsigned workers) {
  return (struct filch_thread_limits){.min = workers,
                                      .core = workers,
                                      .max = workers,
                                      .keep_alive_ns = FILCH_FOREVER,
                                      .spares_are_extra = true};
}

static inline bool filch_threads_are_below_core(const filch_pool *pool) {
  return LOAD(&pool->threads.size, RELAXED) < LOAD(&pool->threads.core, RELAXED);
}

static inline bool filch_threads_may_be_too_many(const filch_pool *pool) {
  return LOAD(&pool->threads.size, RELAXED) > LOAD(&pool->threads.max, RELAXED) ||
         LOAD(&pool->spares.count, RELAXED);
}

#endif
