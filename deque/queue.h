/* The injection queue: first in, first out, for any number of producers and consumers. */
#ifndef FILCH_DEQUE_QUEUE_H
#define FILCH_DEQUE_QUEUE_H

#include "deque/ring.h"

struct filch_queue {
  /* Producers write these. */
  alignas(CACHE_LINE) _Atomic uint64_t tail; /* the next position, and the flags in queue.c */
  _Atomic(struct filch_ring *) tail_ring;
  _Atomic uint64_t head_seen; /* some past head, so that producers seldom read the real one */
  _Atomic uint64_t mark;      /* the position from which pushes call `on_mark` */

  /* Consumers write these. */
  alignas(2 * CACHE_LINE) _Atomic uint64_t head;
  _Atomic(struct filch_ring *) head_ring;
  _Atomic int64_t discount; /* jobs that wait only to be thrown away */
  _Atomic uint64_t skipped;

  alignas(2 * CACHE_LINE) const struct filch_reclaimer *reclaimer;
  size_t least_ring, most_ring;
  /* If set, a producer calls it before it fills the position. It is meant to move the mark on. */
  void (*on_mark)(struct filch_queue *queue, uint64_t position);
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

/* Rings have `least_ring` to `most_ring` slots, both powers of two. Allocates nothing. */
void filch_queue_init(struct filch_queue *queue, size_t least_ring, size_t most_ring,
                      const struct filch_reclaimer *reclaimer);

/* No thread uses the queue any more, and every reader has been released. */
void filch_queue_destroy(struct filch_queue *queue);

/* Adds the job unless `limit` are waiting. Success is ordered before the caller's next load. */
enum filch_push filch_queue_push(struct filch_queue *queue, struct filch_job job, size_t limit);

/* Peeking again after a lost race is left to the caller. */
enum filch_take filch_queue_peek(struct filch_queue *queue, struct filch_queue_reader *reader,
                                 struct filch_queue_peek *peek);
bool filch_queue_claim(struct filch_queue *queue, const struct filch_queue_peek *peek);

/* Peeks and claims until it has a job or the queue is empty. */
bool filch_queue_take(struct filch_queue *queue, struct filch_queue_reader *reader,
                      struct filch_job *job);

/* Lets go of the reader's ring. The reader may be used again. */
void filch_queue_release_reader(struct filch_queue *queue, struct filch_queue_reader *reader);

/* Counts pushes that are still under way. Sequentially consistent, so a sleeper may rely on it. */
size_t filch_queue_size(const struct filch_queue *queue);

/*
 * Stops counting `change` more jobs against the limit. For the limit to be exact, take the discount
 * back before claiming a job that may have one.
 */
void filch_queue_discount(struct filch_queue *queue, int64_t change);
size_t filch_queue_discounted_size(const struct filch_queue *queue);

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
