/* A Chase-Lev deque: its owner pushes and pops at the bottom, and anyone takes from the top. */
#ifndef FILCH_DEQUE_DEQUE_H
#define FILCH_DEQUE_DEQUE_H

#include "deque/job.h"
#include "deque/reclaimer.h"

struct filch_deque {
  _Atomic uint64_t top;                      /* whoever takes the oldest job advances it */
  _Atomic uint64_t bottom;                   /* the owner writes it */
  _Atomic(struct filch_deque_array *) array; /* the owner writes it; NULL before the first push */
  const struct filch_reclaimer *reclaimer;
  size_t min_capacity;
};

/* The oldest job as a thief saw it. It is the thief's only once it has been claimed. */
struct filch_deque_peek {
  struct filch_job job;
  uint64_t index;
};

/* `min_capacity` is a power of two. Allocates nothing. */
void filch_deque_init(struct filch_deque *deque, size_t min_capacity,
                      const struct filch_reclaimer *reclaimer);

/* The owner's side. */

/* False if there is no memory to grow. */
bool filch_deque_push(struct filch_deque *deque, struct filch_job job);
bool filch_deque_pop(struct filch_deque *deque, struct filch_job *job);
bool filch_deque_is_oversized(const struct filch_deque *deque);
/* Moves to the smallest array that holds the jobs, or to none if there are none. */
void filch_deque_shrink(struct filch_deque *deque);

/* Anyone's side. Threads other than the owner peek and steal inside a read section. */

enum filch_take filch_deque_peek(const struct filch_deque *deque, struct filch_deque_peek *peek);
/* Whether the job is still the oldest, and so has been all the while since the peek. */
bool filch_deque_still_holds(const struct filch_deque *deque, const struct filch_deque_peek *peek);
bool filch_deque_claim(struct filch_deque *deque, const struct filch_deque_peek *peek);
/* Peeks and claims until it has a job or the deque is empty. */
bool filch_deque_steal(struct filch_deque *deque, struct filch_job *job);

/* Needs no read section. It is SEQ_CST against push, for a check before sleeping. */
static inline bool filch_deque_is_empty(const struct filch_deque *deque) {
  uint64_t top = GLANCE(&deque->top, SEQ_CST);
  return (int64_t)(GLANCE(&deque->bottom, SEQ_CST) - top) <= 0;
}

#endif
