/* A workload is a problem with a known answer, solved in plain C and with filch. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <filch/filch.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bench/runner/contender.h"

enum { MAX_METRICS = 4 };

/* A metric that the driver works out: the time of a run divided by the size. */
#define NS_PER_ITEM "ns_per_item"

typedef struct bench_workload {
  const char *suite;
  const char *name;
  const char *summary; /* says what SIZE means */
  int64_t default_size;
  int64_t max_size;
  unsigned threads;    /* optional: so many workers, whatever --threads says */
  bool has_neighbours; /* optional: the driver keeps every CPU busy meanwhile */
  /* The figures that the table shows. Lower is better. */
  const char *metrics[MAX_METRICS];

  /* Optional, in place of all below: the runners are asked for the workload of this name. */
  const char *same_job_as;

  /* The right answer, found without running the jobs under test. */
  int64_t (*expected)(int64_t size);

  /* Optional and untimed: build the data once, restore it before a run, and find the answer in it
   * after a run whose job leaves its result there. */
  void *(*create)(int64_t size);
  void (*reset)(int64_t size, void *data);
  int64_t (*digest)(int64_t size, const void *data);

  bench_job *serial; /* optional */
  bench_job *filch;
  void *(*filch_create)(int64_t size); /* optional: `create` for what only filch's job needs */

  struct bench_workload *next; /* the catalogue, by suite and name */
} bench_workload;

/* Defines a workload and enters it in the catalogue: BENCH_WORKLOAD(id) = {.name = ...}; */
#define BENCH_WORKLOAD(id)                                                             \
  static bench_workload id;                                                            \
  __attribute__((constructor)) static void enter_##id(void) { workload_enter(&(id)); } \
  static bench_workload id

void workload_enter(bench_workload *workload);
const bench_workload *workload_first(void);
/* NULL if there is none of that name. */
const bench_workload *workload_find(const char *name);

/* The pool for filch's jobs. With the caller it has as many threads as the run asks for. */
extern filch_pool *bench_pool;
/* The thread count that the run asks for. */
extern unsigned bench_threads;

/* These exit with a message when they fail. The memory is zeroed. */
filch_pool *bench_create_pool(unsigned workers);
void *bench_allocate(size_t count, size_t size);
pthread_t bench_start_thread(void *(*run)(void *), void *argument);
void bench_pin_thread(int cpu); /* the calling one */

/* Stops the compiler from merging or hoisting calls of the function that contains it. */
static inline void keep_every_call(void) { __asm__ volatile(""); }

/* One step of a checksum that depends on order. */
static inline uint64_t checksum_add(uint64_t sum, uint64_t value) { return sum * 1000003 + value; }

/* The index-th number of a fixed pseudo-random sequence. */
static inline uint32_t scramble(uint64_t index) {
  uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15;
  return (uint32_t)(bits >> 32);
}

#endif
