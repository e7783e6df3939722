/* How a thread tells the pools that it is not running, so that their work can get another. */
#ifndef FILCH_RUNTIME_POOL_BLOCKING_H
#define FILCH_RUNTIME_POOL_BLOCKING_H

#include "runtime/pool/pool.h"

/* What one of the library's waits has declared. Zeroed, it has declared nothing. */
struct filch_blocked {
  bool is_declared;
  bool is_untimed;
  bool is_own_join; /* a worker waits for other threads of its own pool */
  bool lends_cpu;   /* a thread of the host leaves its CPU to the common pool */
};

/* `joins_in` is NULL unless the wait is a join. May start a thread. */
void filch_blocked_begin(struct filch_blocked *blocked, const filch_pool *joins_in,
                         bool is_untimed);
void filch_blocked_end(const struct filch_blocked *blocked);

/* For a joiner, before it declares itself: where it sleeps. */
void filch_blocked_note_join(const filch_pool *joins_in, struct filch_eventcount *eventcount,
                             uint32_t ticket);

/* Its ticket if the worker sleeps in a join of its own pool and has not been woken, or else 0. */
uint32_t filch_worker_join_ticket(const struct filch_worker *worker);

/* Tries again if the caller's spare could not be started. True if it still cannot. */
bool filch_blocked_retry(void);

/* Closes the regions that a task has left open. */
void filch_blocking_end_all(struct filch_worker *worker);

/* Whether the pool would be starved, were one more worker to wait. */
bool filch_pool_would_starve(const filch_pool *pool);

#endif
