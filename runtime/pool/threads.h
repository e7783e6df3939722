/* How many threads a pool has: starting them, retiring them, and the pool's end. */
#ifndef FILCH_RUNTIME_POOL_THREADS_H
#define FILCH_RUNTIME_POOL_THREADS_H

#include "runtime/os/thread.h"
#include "runtime/pool/worker.h"
#include "runtime/sync/eventcount.h"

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
  _Atomic unsigned size;     /* workers that have not retired */
  _Atomic unsigned starting; /* those hired as searchers that have yet to search, and say so */
  _Atomic unsigned largest;
  _Atomic unsigned least, core, most;
  _Atomic int64_t keep_alive_ns;
  _Atomic int64_t lowered_at; /* when `least` or the keep-alive last fell, which restarts that */
  bool spares_are_extra;      /* it never changes in a pool that has workers */
  _Atomic uint32_t phase;
  _Atomic bool
      forks_while_closed; /* so an idle worker stays a moment, or each loop would start one */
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
  void (*thread_start)(void *user), (*thread_exit)(void *user); /* a plain pool's hooks */
  void *user;
  struct filch_cpus cpus; /* for `traits`; empty for the process's */
};

void filch_crew_init(struct filch_crew *crew, const char *name, size_t stack_size);
void filch_crew_set_limits(filch_pool *pool, const struct filch_crew_limits *limits);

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

/* Refuses new tasks. The workers leave once the queue is empty. */
void filch_crew_close(filch_pool *pool);

/* Keeps a closed pool from ending until it is let go of. */
void filch_crew_hold(filch_pool *pool);
bool filch_crew_try_hold(filch_pool *pool); /* false if it has ended */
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
