/* How many threads a pool has: its limits, and starting threads within them. */
#ifndef FILCH_RUNTIME_POOL_THREADS_H
#define FILCH_RUNTIME_POOL_THREADS_H

#include "runtime/pool/pool.h"

void filch_crew_set_limits(filch_pool *pool, const struct filch_crew_limits *limits);

struct filch_crew_limits filch_crew_limits(const filch_pool *pool);

static inline size_t filch_pool_stack_size(const filch_pool *pool) { return pool->crew.stack_size; }

void filch_crew_rename(filch_pool *pool, const char *name);

enum filch_hire_below {
  FILCH_HIRE_BELOW_ONE,
  FILCH_HIRE_BELOW_CORE,
  FILCH_HIRE_BELOW_MOST,
  FILCH_HIRE_FOR_PIECES,     /* in an executor, until the core or the CPUs are busy */
  FILCH_HIRE_SPARE,          /* for a blocked worker */
  FILCH_HIRE_SPARE_FOR_WORK, /* for a lender too */
  FILCH_HIRE_STAND_IN,       /* past every limit, to run a task for a worker that waits for it */
};

/* Whether some worker should retire after its task. */
bool filch_crew_is_over_ceiling(const filch_pool *pool);

/* It takes no lock, so hiring asks again. */
bool filch_crew_has_enough(const filch_pool *pool, enum filch_hire_below below);

/*
 * Starts a worker, which runs `first` if that has a function. FILCH_REJECTED if there are enough;
 * otherwise FILCH_SHUT_DOWN, FILCH_NO_MEMORY, FILCH_NO_THREAD or FILCH_INHERITED. It sets no
 * message.
 */
filch_status filch_crew_hire(filch_pool *pool, enum filch_hire_below below, struct filch_job first);

/* Starts workers up to the core size. */
filch_status filch_crew_hire_core(filch_pool *pool);

/* Starts a worker that begins by searching, unless another is about to. */
void filch_crew_hire_searcher(filch_pool *pool, enum filch_hire_below below);

/* After the end. Frees the workers. */
void filch_crew_destroy(filch_pool *pool);

/* A worker's thread arrives, counts itself out under the pool's lock as it retires, and vacates. */
void filch_crew_arrive(struct filch_worker *worker);
void filch_crew_count_out(filch_pool *pool);
void filch_crew_vacate(struct filch_worker *worker);

static inline struct filch_crew_limits filch_pool_fixed_size(unsigned workers) {
  return (struct filch_crew_limits){.least = workers,
                                    .core = workers,
                                    .most = workers,
                                    .keep_alive_ns = FILCH_FOREVER,
                                    .spares_are_extra = true};
}

static inline bool filch_crew_is_below_core(const filch_pool *pool) {
  return LOAD(&pool->crew.size, RELAXED) < LOAD(&pool->crew.core, RELAXED);
}

static inline bool filch_crew_may_be_too_large(const filch_pool *pool) {
  return LOAD(&pool->crew.size, RELAXED) > LOAD(&pool->crew.most, RELAXED) ||
         LOAD(&pool->spares.hired, RELAXED);
}

#endif
