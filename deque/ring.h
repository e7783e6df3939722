/* One segment of the injection queue: a ring that is reused until it overflows. */
#ifndef FILCH_DEQUE_RING_H
#define FILCH_DEQUE_RING_H

#include "deque/job.h"
#include "deque/reclaimer.h"

/* Positions count in steps of this, which leaves the low bits of a word for flags. */
#define FILCH_QUEUE_STEP ((uint64_t)1 << 12)

/* How far ahead each side asks for the cache line, which the other side had last. */
#define FILCH_RING_AHEAD (32 * FILCH_QUEUE_STEP)

enum filch_stamp { FILCH_STAMP_FILLED = 1, FILCH_STAMP_SKIPPED = 2 };

struct filch_ring_entry {
  _Atomic uint64_t stamp; /* the entry's latest position, and how it ended */
  struct filch_job_cell cell;
};

struct filch_ring {
  struct filch_rcu_head rcu;
  struct filch_ring_entry *entries;
  size_t capacity;                   /* a power of two */
  uint64_t start;                    /* its first position; it ends where `next` starts */
  _Atomic(struct filch_ring *) next; /* set once */
  _Atomic size_t holders;            /* the queue, its readers, and producers that were skipped */
};

/* Held once, by the queue. NULL if there is no memory. */
struct filch_ring *filch_ring_create(uint64_t start, size_t capacity);

/* Inside a read section, or while holding the ring already. False if it has been retired. */
bool filch_ring_hold(struct filch_ring *ring);

void filch_ring_release(struct filch_ring *ring, const struct filch_reclaimer *reclaimer);

static inline struct filch_ring_entry *filch_ring_entry_at(const struct filch_ring *ring,
                                                           uint64_t position) {
  return &ring->entries[(position / FILCH_QUEUE_STEP) & (ring->capacity - 1)];
}

#endif
