/* The injection queue: first in, first out, for any number of producers and consumers. */
#ifndef FILCH_DEQUE_QUEUE_H
#define FILCH_DEQUE_QUEUE_H

#include "deque/job.h"
#include "deque/reclaimer.h"

/* Positions count in steps of this, which leaves the low bits of a word for flags. */
#define FILCH_QUEUE_STEP ((uint64_t)1 << 12)

/* How far ahead each side prefetches, since the other side had that cache line last. */
#define FILCH_RING_AHEAD (32 * FILCH_QUEUE_STEP)

enum filch_stamp { FILCH_STAMP_FILLED = 1, FILCH_STAMP_SKIPPED = 2 };

struct filch_ring_entry {
  _Atomic uint64_t stamp; /* latest position | filch_stamp; its producer or a skipper writes it */
  struct filch_job_cell cell;
};

/* One segment of the queue. It is reused, lap after lap, until it overflows. */
struct filch_ring {
  struct filch_rcu_head rcu;
  struct filch_ring_entry *entries;
  size_t capacity;                   /* a power of two */
  uint64_t start;                    /* its first position; it ends where `next` starts */
  _Atomic(struct filch_ring *) next; /* set once, by whoever appends first */
  _Atomic size_t holders;            /* the queue, its readers, and producers that were skipped */
};

static inline struct filch_ring_entry *filch_ring_entry_at(const struct filch_ring *ring,
                                                           uint64_t position) {
  return &ring->entries[(position / FILCH_QUEUE_STEP) & (ring->capacity - 1)];
}

/* The low bits of the head word, while filch_queue_compact is at work. */
#define FILCH_HEAD_LOCKED ((uint64_t)4) /* consumers find nothing to take */
#define FILCH_HEAD_MOVING ((uint64_t)8) /* the tombstone count no longer goes with this head */

struct filch_queue {
  /* Producers write these. */
  alignas(CACHE_LINE) _Atomic uint64_t tail; /* the next position, and the flags in queue.c */
  _Atomic(struct filch_ring *) tail_ring;
  _Atomic uint64_t head_seen; /* some past head, so that producers seldom read the real one */

  /* Consumers write these. */
  alignas(2 * CACHE_LINE) _Atomic uint64_t head;
  _Atomic(struct filch_ring *) head_ring;
  _Atomic int64_t tombstones; /* jobs that wait only to be thrown away */
  _Atomic uint64_t skipped;   /* positions that never held a job */

  alignas(2 * CACHE_LINE) const struct filch_reclaimer *reclaimer;
  size_t min_ring, max_ring;
  struct filch_ring no_ring; /* stands before the first real one */
};

/* One consumer's hold on the ring it last read. It spares each take a read section. */
struct filch_queue_reader {
  struct filch_ring *ring; /* NULL at first */
  size_t streak;           /* jobs seen since it last caught up with the producers */
};

/* The oldest job as a consumer saw it. It is the consumer's only once it has been claimed. */
struct filch_queue_peek {
  struct filch_job job;
  uint64_t position;
};

enum filch_push {
  FILCH_PUSH_DONE,
  FILCH_PUSH_FULL,
  FILCH_PUSH_CLOSED,
  FILCH_PUSH_NO_MEMORY,
};

#define FILCH_QUEUE_UNBOUNDED SIZE_MAX

/* Rings have `min_ring` to `max_ring` entries, both powers of two. Allocates nothing. */
void filch_queue_init(struct filch_queue *queue, size_t min_ring, size_t max_ring,
                      const struct filch_reclaimer *reclaimer);

/* No thread uses the queue any more, and every reader has been released. */
void filch_queue_destroy(struct filch_queue *queue);

/* Adds the job unless `limit` are waiting. Success is ordered before the caller's next load. */
enum filch_push filch_queue_push(struct filch_queue *queue, struct filch_job job, size_t limit);

/* The same, but tells `on_reserved` each position that it reserves, before filling it. */
typedef void filch_reserved_fn(void *arg, uint64_t position);
enum filch_push filch_queue_push_observed(struct filch_queue *queue, struct filch_job job,
                                          size_t limit, filch_reserved_fn *on_reserved, void *arg);

/*
 * Pushes `fn` with the first few of `args` in one reservation, and returns how many. That is 0
 * whenever a push needs more than the usual steps, so fall back on filch_queue_push.
 */
size_t filch_queue_push_run(struct filch_queue *queue, filch_job_fn *fn, void *const *args,
                            size_t count, size_t limit);

/* The slow path of a peek, which has not found `head` filled. True if the queue is empty. */
bool filch_queue_missed(struct filch_queue *queue, struct filch_queue_reader *reader,
                        uint64_t head);

/* Whether a peek is likely to find a job. It writes nothing and helps nobody. */
bool filch_queue_glimpse(const struct filch_queue *queue, const struct filch_queue_reader *reader);

/* Peeking again after a lost race is left to the caller. */
static inline enum filch_take filch_queue_peek(struct filch_queue *queue,
                                               struct filch_queue_reader *reader,
                                               struct filch_queue_peek *peek) {
  uint64_t head = GLANCE(&queue->head, ACQUIRE); /* from claim, so that the tail is no older */
  const struct filch_ring *ring = reader->ring;
  const struct filch_ring_entry *entry = LIKELY(ring) ? filch_ring_entry_at(ring, head) : NULL;
  /* The stamp is from fill, with the job. */
  if (UNLIKELY(!entry || LOAD(&entry->stamp, ACQUIRE) != (head | FILCH_STAMP_FILLED))) {
    return filch_queue_missed(queue, reader, head) ? FILCH_TAKE_EMPTY : FILCH_TAKE_LOST;
  }
  *peek = (struct filch_queue_peek){filch_job_read(&entry->cell), head};
  if (++reader->streak > 1) __builtin_prefetch(filch_ring_entry_at(ring, head + FILCH_RING_AHEAD));
  RACE_POINT("queue peek");
  return FILCH_TAKE_JOB;
}

static inline bool filch_queue_claim(struct filch_queue *queue,
                                     const struct filch_queue_peek *peek) {
  uint64_t head = peek->position;
  assert(head % FILCH_QUEUE_STEP == 0); /* so it fails while the head is locked */
  /* Releases the entry to reserve_and_refuel, and is against is_full. */
  return QUIET_CAS(&queue->head, &head, head + FILCH_QUEUE_STEP, SEQ_CST, RELAXED);
}

/* Peeks and claims until it has a job or the queue is empty. */
bool filch_queue_take(struct filch_queue *queue, struct filch_queue_reader *reader,
                      struct filch_job *job);

/* Lets go of the reader's ring. The reader may be used again. */
void filch_queue_release_reader(struct filch_queue *queue, struct filch_queue_reader *reader);

/* Counts pushes that are still under way. SEQ_CST against push, for a check before sleeping. */
size_t filch_queue_size(const struct filch_queue *queue);

/* The same check, for hot paths. */
static inline bool filch_queue_is_empty(const struct filch_queue *queue) {
  uint64_t head = GLANCE(&queue->head, SEQ_CST);
  return (head ^ GLANCE(&queue->tail, SEQ_CST)) < FILCH_QUEUE_STEP;
}

/*
 * Stops counting `change` more jobs against the limit, and returns the new count of tombstones. For
 * the limit to be exact, subtract a job's tombstone before claiming the job.
 */
int64_t filch_queue_add_tombstones(struct filch_queue *queue, int64_t change);
size_t filch_queue_live_size(const struct filch_queue *queue);

/*
 * Removes the jobs that are spent, and subtracts a tombstone for each. The rest keep their
 * order. Producers go on meanwhile, and no consumer takes a job. The caller frees `*removed`.
 */
size_t filch_queue_compact(struct filch_queue *queue, bool (*is_spent)(struct filch_job),
                           struct filch_job **removed);

static inline bool filch_queue_is_being_compacted(const struct filch_queue *queue) {
  return LOAD(&queue->head, RELAXED) & FILCH_HEAD_LOCKED;
}

/* The positions of the next push, roughly, and of the next take. */
static inline uint64_t filch_queue_tail(const struct filch_queue *queue) {
  return LOAD(&queue->tail, RELAXED) & ~(FILCH_QUEUE_STEP - 1);
}

static inline uint64_t filch_queue_head(const struct filch_queue *queue) {
  return LOAD(&queue->head, ACQUIRE) & ~(FILCH_QUEUE_STEP - 1); /* from claim: its peek is over */
}

/* How many jobs have been pushed in all. */
uint64_t filch_queue_total(const struct filch_queue *queue);

/* A closed queue refuses pushes and still gives out what it holds. */
void filch_queue_close(struct filch_queue *queue);
bool filch_queue_close_if_empty(struct filch_queue *queue);
void filch_queue_reopen(struct filch_queue *queue);

/* Whether it is empty and still has the large ring of a burst, which shrinking gives back. */
bool filch_queue_is_oversized(struct filch_queue *queue);
void filch_queue_shrink(struct filch_queue *queue);

#endif
