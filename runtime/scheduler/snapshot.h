/* The one reading of a pool's counters. It stops no thread, so they may not add up exactly. */
#ifndef FILCH_RUNTIME_SCHEDULER_SNAPSHOT_H
#define FILCH_RUNTIME_SCHEDULER_SNAPSHOT_H

#include "runtime/pool/pool.h"

struct filch_snapshot {
  unsigned threads, largest_threads;
  unsigned idle_threads, busy_threads; /* asleep, and neither asleep nor searching */
  unsigned active_threads;             /* in a task of the pool's client */
  unsigned blocked_threads, spares, max_spares;
  bool has_stall_watch;
  size_t queued;
  uint64_t admitted, started, completed; /* tasks from outside; the client counts the last */
  uint64_t steals, sleeps, spare_cap_hits;
};

/* Takes no lock. */
struct filch_snapshot filch_pool_snapshot(const filch_pool *pool);

/* Fills in what does not depend on the pool's client. */
void filch_pool_read_metrics(filch_pool *pool, const struct filch_snapshot *snapshot,
                             filch_metrics *metrics);

#endif
