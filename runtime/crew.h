/* How many threads a pool has: starting them, retiring them, and the pool's end. */
#ifndef FILCH_RUNTIME_CREW_H
#define FILCH_RUNTIME_CREW_H

#include "runtime/gate.h"
#include "runtime/os/thread.h"
#include "runtime/worker.h"

struct filch_crew_limits {
  unsigned least; /* idle workers beyond this many retire after `keep_alive_ns` */
  unsigned core;  /* below this many, each outside task starts a worker */
  unsigned most;  /* workers beyond this many retire after their task */
  int64_t keep_alive_ns;
  bool spares_are_extra; /* or else they count against `most` */
};

enum filch_phase { FILCH_PHASE_OPEN, FILCH_PHASE_CLOSED, FILCH_PHASE_ENDING, FILCH_PHASE_ENDED };

/*
 * Written under the pool's lock. The queue is open only while the phase is, and there is a worker,
 * so an accepted task always has a thread to run it.
 */
struct filch_crew {
  _Atomic unsigned size; /* workers that have not retired */
  unsigned owed;         /* workers that the pool should have kept, and that left early */
  _Atomic unsigned largest;
  _Atomic unsigned least, core, most;
  _Atomic int64_t keep_alive_ns;
  _Atomic int64_t lowered_at; /* when `least` last fell, which restarts the keep-alive */
  _Atomic bool spares_are_extra;
  _Atomic uint32_t phase;
  struct filch_gate ended;

  unsigned holds; /* what keeps the pool from ending: each thread until it has left, and others */
  unsigned started;
  struct filch_worker *vacant;
  _Atomic bool is_permanent; /* it is the library's own, and ends only in filch_finalise */
  bool has_departed;
  pthread_t departed; /* the last thread to leave, which the next one joins */

  size_t stack_size;
  struct filch_thread_traits traits;
  pthread_mutex_t name_lock; /* apart from the pool's, which is held while threads start */
  char name[FILCH_MAX_NAME_LENGTH + 1];
};

void filch_crew_init(struct filch_crew *crew, const char *name, size_t stack_size);
void filch_crew_set_limits(filch_pool *pool, const struct filch_crew_limits *limits);

void filch_crew_rename(filch_pool *pool, const char *name);

enum filch_hire_below {
  FILCH_HIRE_BELOW_ONE,
  FILCH_HIRE_BELOW_CORE,
  FILCH_HIRE_BELOW_MOST,
  FILCH_HIRE_SPARE
};

/*
 * Starts a worker, which runs `first` if that has a function. FILCH_REJECTED if there are enough;
 * otherwise FILCH_SHUT_DOWN, FILCH_NO_MEMORY, FILCH_NO_THREAD or FILCH_INHERITED. It sets no
 * message.
 */
filch_status filch_crew_hire(filch_pool *pool, enum filch_hire_below below, struct filch_job first);

/* Starts workers up to the core size. */
filch_status filch_crew_hire_core(filch_pool *pool);

/* For whoever has work and finds no worker. Replaces those that left early or never started. */
void filch_crew_rehire(filch_pool *pool);

/* Refuses new tasks. The workers leave once the queue is empty. */
void filch_crew_close(filch_pool *pool);

/* Keeps a closed pool from ending until it is let go of. */
void filch_crew_hold(filch_pool *pool);
void filch_crew_let_go(filch_pool *pool);

/* Once, after closing. Returns when the pool has ended and its last thread is gone. */
void filch_crew_await_end(filch_pool *pool);

/* As the process ends: lets go of a thread that has left and is yet to be joined. Never waits. */
void filch_crew_detach(filch_pool *pool);

/* After the end. Frees the workers. */
void filch_crew_destroy(filch_pool *pool);

/* The rest is for a worker's own thread. `idle_since` is FILCH_FOREVER for one that is busy. */

void filch_crew_arrive(struct filch_worker *worker);
int64_t filch_crew_retirement_time(const filch_pool *pool, int64_t idle_since);
/* If true, the worker no longer counts, and must depart without taking more work. */
bool filch_crew_retire(filch_pool *pool, int64_t idle_since);
void filch_crew_depart(struct filch_worker *worker);

#endif
