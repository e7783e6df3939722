/* What both containers hold, and how an attempt to take one ends. */
#ifndef FILCH_DEQUE_JOB_H
#define FILCH_DEQUE_JOB_H

#include "deque/atomics/atomics.h"

typedef void filch_job_fn(void *arg);

struct filch_job {
  filch_job_fn *fn;
  void *arg;
};

enum filch_take {
  FILCH_TAKE_JOB,
  FILCH_TAKE_EMPTY,
  FILCH_TAKE_LOST, /* another thread moved first; there may be more */
};

/* A job in a container. A reader may race with an overwrite, and then its claim fails. */
struct filch_job_cell {
  _Atomic(filch_job_fn *) fn;
  _Atomic(void *) arg;
};

static inline struct filch_job filch_job_read(const struct filch_job_cell *cell) {
  return (struct filch_job){LOAD(&cell->fn, RELAXED), LOAD(&cell->arg, RELAXED)};
}

static inline void filch_job_write(struct filch_job_cell *cell, struct filch_job job) {
  STORE(&cell->fn, job.fn, RELAXED);
  STORE(&cell->arg, job.arg, RELAXED);
}

#endif
