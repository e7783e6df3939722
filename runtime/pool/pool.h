/* A pool: its queue, its slots, its workers, and the counts by which they coordinate. */
#ifndef FILCH_RUNTIME_POOL_POOL_H
#define FILCH_RUNTIME_POOL_POOL_H

#include "runtime/os/thread.h"
#include "runtime/pool/cpu_watch.h"
#include "runtime/pool/worker.h"
#include "runtime/process/hooks.h"
#include "runtime/process/once.h"
#include "runtime/sync/eventcount.h"
#include "runtime/sync/spin_lock.h"
#include "runtime/sync/waitlist.h"

/* The bits of `reserves`: ways to get a thread when none sleeps. One load tests them all. */
enum {
  FILCH_RESERVE_WATCH_DORMANT = 1, /* these two change under the stall watch's lock */
  FILCH_RESERVE_WATCH_ACTIVE = 2,
  FILCH_RESERVE_BELOW_CORE = 4, /* these two under the pool's */
  FILCH_RESERVE_BELOW_MAX = 8,
  FILCH_RESERVE_SPARE_OWED = 16, /* a thread could not be started; see filch_spares_retry */
  FILCH_RESERVE_LENDER = 32,     /* the unit of a count of lenders; see struct filch_spares */
};

/* What wants a thread. Each is the mask of the `reserves` that can serve it. */
enum filch_demand {
  /* A queued task. In an executor, admission has applied Java's rules to it already. */
  FILCH_DEMAND_TASK = ~(FILCH_RESERVE_BELOW_MAX | FILCH_RESERVE_WATCH_ACTIVE),
  /* A fork, a loop's half, a worker's spawn or a group's task. */
  FILCH_DEMAND_PIECE = ~FILCH_RESERVE_WATCH_ACTIVE,
};

/* The ways to ask whether there is work. */
enum filch_look {
  FILCH_LOOK_GLANCE,     /* it disturbs nobody, and may miss a fork */
  FILCH_LOOK_LAST,       /* if it sees nothing, whoever makes work next will call filch_supply */
  FILCH_LOOK_FOR_THREAD, /* the same, but for work that is worth a new thread */
};

/* What the pool's threads run. It is given when the pool is made; see scheduler/. */
struct filch_scheduler {
  void *(*worker_main)(void *worker);
  bool (*has_work)(filch_pool *pool, enum filch_demand demand, enum filch_look look);
};

enum filch_pool_event { FILCH_THREAD_STARTED, FILCH_THREAD_LEAVING, FILCH_POOL_ENDING };

/* How an executor takes part in its pool. */
struct filch_client {
  /* Called in place of filch_queue_claim. */
  bool (*claim)(struct filch_client *client, const struct filch_queue_peek *peek);
  /* In place of calling the job. */
  void (*run)(struct filch_client *client, struct filch_worker *worker, struct filch_job job);
  /* Called with no lock held, and with the thread outside the pool's slots. */
  void (*announce)(struct filch_client *client, enum filch_pool_event event);
  /* Frees the memory that holds the client and the pool, once the pool has finished. */
  void (*dispose)(struct filch_client *client);
  /* In a child, for a pool of its parent. It must run no user code. */
  void (*disinherit)(struct filch_client *client);
  /* In place of a spawn from outside, which must not get round the executor's admission. */
  filch_status (*admit)(struct filch_client *client, struct filch_job job);
  bool has_start_hook; /* `announce` runs user code as a thread starts */
};

struct filch_thread_limits {
  unsigned min;  /* idle workers beyond this many retire after `keep_alive_ns` */
  unsigned core; /* below this many, each outside task starts a worker */
  unsigned max;  /* workers beyond this many retire after their task */
  int64_t keep_alive_ns;
  bool spares_are_extra; /* or else they count against `max` */
  bool hands_off;        /* a task goes straight to an idle worker if there is one */
  bool grows_first;      /* and otherwise to a new one, before the queue is tried */
};

enum filch_phase { FILCH_PHASE_OPEN, FILCH_PHASE_CLOSED, FILCH_PHASE_ENDING, FILCH_PHASE_ENDED };

/*
 * Written under the pool's lock. The queue is open only while the phase is, and there is a worker,
 * so an accepted task always has a thread to run it.
 */
struct filch_thread_set {
  _Atomic unsigned size;     /* workers that have not retired */
  _Atomic unsigned starting; /* a new searcher, which lowers this itself, without the lock */
  _Atomic unsigned largest;
  _Atomic unsigned min, core, max;
  _Atomic int64_t keep_alive_ns;
  _Atomic int64_t lowered_at; /* when `min` or the keep-alive last fell: idle time restarts */
  bool spares_are_extra;      /* it never changes in a pool that has workers */
  bool follows_cpus;          /* the common pool's size does, unless the environment sets it */
  _Atomic bool hands_off, grows_first;
  _Atomic uint32_t phase;
  _Atomic bool forks_while_closed; /* idle workers then linger, or each loop would start one */
  struct filch_eventcount ended;

  unsigned holds; /* what keeps the pool from ending: each thread until it has left, and others */
  unsigned started;
  struct filch_worker *vacant;
  _Atomic bool is_permanent; /* it is the library's own, and ends only in filch_finalise */

  size_t stack_size;
  struct filch_thread_traits traits;
  pthread_mutex_t name_lock; /* apart from the pool's, which is held while threads start */
  char name[FILCH_MAX_NAME_LENGTH + 1];
  void (*hooks[FILCH_POOL_ENDING + 1])(void *user); /* by event, if the pool has no client */
  void *user;
  struct filch_cpus cpus; /* for `traits`; empty for the process's */
};

/* A spare is a count and not a kind of thread: any worker may be the one to retire. */
struct filch_spares {
  _Atomic unsigned count; /* written under the pool's lock */
  _Atomic unsigned cap;   /* by filch_spares_configure */
  _Atomic bool has_watch; /* these two are written under the stall watch's lock */
  unsigned looks;
  struct filch_list_node watched;

  /* Each of these gets a spare at once. The workers write the first, and the watch the second. */
  alignas(CACHE_LINE) _Atomic unsigned declared; /* workers inside a blocking region */
  _Atomic unsigned stalled;                      /* others that the watch has found blocked */

  /* Lenders get a spare only when work is waiting. Threads that block write the rest. */
  _Atomic unsigned joiners;       /* workers asleep in a join: one spare if no worker is running */
  _Atomic unsigned host_sleepers; /* of the common pool: one spare for all of them */

  _Atomic unsigned untimed_sleepers; /* see filch_pool_is_starved */
  _Atomic int64_t kept_until;        /* no spare retires before this */
  _Atomic uint64_t cap_hits;
};

typedef void filch_trim_fn(filch_pool *pool, bool has_ended);

/* Group records that are kept for the next groups; see group/records.c, which sets `trim`. */
struct filch_group_cache {
  _Atomic(filch_trim_fn *) trim;
  _Atomic(filch_group *) oversized;
  struct filch_spin_lock lock; /* for the next two */
  filch_group *vacant;
  size_t vacancies;
};

struct filch_pool {
  /* Where work waits; see sources/. */
  struct filch_queue queue;  /* tasks from outside */
  struct filch_queue posted; /* groups that want a worker, and external threads' spawns */
  struct filch_arena arena;  /* forks, and workers' spawns */

  struct filch_bitmap workers; /* a worker sets its bit to sleep, and its waker clears it */

  /* Workers that look for work. Each counts itself, except that a waker counts its sleeper. */
  alignas(2 * CACHE_LINE) _Atomic unsigned searching;
  _Atomic(filch_frame *)
      offer; /* see sources/offers.h; its taker writes both, so they share a line */

  alignas(2 * CACHE_LINE) _Atomic unsigned awake; /* workers not parked; each counts itself */
  _Atomic uint64_t bypassed; /* submitters count the tasks that skipped the queue */
  alignas(CACHE_LINE) struct filch_group_cache groups;

  /* Seldom written. */
  alignas(2 * CACHE_LINE) _Atomic uint64_t serial; /* never reused, and renewed as the pool ends */
  _Atomic unsigned reserves;
  bool is_executors;   /* it was made for an executor, and ends when that does */
  uint32_t generation; /* of the process that made it */
  const struct filch_scheduler *scheduler;
  _Atomic(struct filch_client *) client;  /* NULL unless an executor feeds the pool */
  _Atomic(struct filch_post *) overflow;  /* what `posted` had no memory for */
  struct filch_eventcount room;           /* notified when a task that did not fit may do so now */
  _Atomic(struct filch_slot *) externals; /* a list that grows under `lock` */
  _Atomic bool wants_trim;                /* anyone sets it, and whoever trims clears it */
  _Atomic bool quiet_is_awaited;          /* written by filch_idle_await_quiet */
  struct filch_eventcount quiet;
  struct filch_thread_set threads;
  struct filch_spares spares;
  pthread_mutex_t lock; /* for adding slots and for the thread set; never held around user code */
  struct filch_waitlist last_resorts; /* see filch_pool_is_starved */
  struct filch_home home;
  struct filch_list_node registered; /* these two are under the registry's lock */
  unsigned id;
  struct filch_sampler sampler;
};

/* Zeroed until first use, and again after a fork or finalising. Programs may keep its address. */
extern filch_pool filch_the_common_pool __attribute__((visibility("hidden")));
extern struct filch_once filch_common_pool_once __attribute__((visibility("hidden")));

static inline bool filch_pool_is_common(const filch_pool *pool) {
  return pool == &filch_the_common_pool;
}

/* A pin keeps a pool's memory alive, though not its threads. It is made with one. */
void filch_pool_pin(filch_pool *pool);
bool filch_pool_try_pin(filch_pool *pool); /* for an executor's, inside a read section */
void filch_pool_unpin(filch_pool *pool);

/* Disowns whatever recorded the old serial, such as a group or a thread's last borrowed slot. */
void filch_pool_renew_serial(filch_pool *pool);

/* For the cancel flags of its tasks. NULL unless it is an executor's. */
static inline struct filch_home *filch_pool_home(filch_pool *pool) {
  return pool->is_executors ? &pool->home : NULL;
}

static inline filch_pool *filch_pool_of_home(struct filch_home *home) {
  return CONTAINER_OF(home, filch_pool, home);
}

/* Also visits the workers that have no thread at present. */
#define FILCH_FOR_EACH_WORKER(worker, pool)                                  \
  for (struct filch_bitmap_cursor all_ = filch_bitmap_all(&(pool)->workers); \
       ((worker) = filch_bitmap_each(&all_));)

static inline unsigned filch_pool_thread_count(const filch_pool *pool) {
  return LOAD(&pool->threads.size, SEQ_CST); /* against filch_threads_count_out */
}

/* Whether every worker sleeps in an untimed wait of the library's, so no queued task can start. */
static inline bool filch_pool_is_starved(const filch_pool *pool) {
  return LOAD(&pool->spares.untimed_sleepers, SEQ_CST) >= filch_pool_thread_count(pool);
}

/* Call after changing either count: sequentially consistent against a wait's last resort. */
static inline void filch_pool_check_starvation(filch_pool *pool) {
  if (filch_pool_is_starved(pool)) filch_waitlist_wake(&pool->last_resorts, NULL);
}

static inline enum filch_phase filch_pool_phase(const filch_pool *pool) {
  return (enum filch_phase)LOAD(&pool->threads.phase, SEQ_CST); /* against phase.c */
}

static inline bool filch_pool_has_ended(const filch_pool *pool) {
  return filch_pool_phase(pool) >= FILCH_PHASE_ENDING;
}

/* Its threads and locks were left behind by a fork. Never true of the common pool. */
static inline bool filch_pool_is_inherited(const filch_pool *pool) {
  return filch_is_inherited(pool->generation) && !filch_pool_is_common(pool);
}

/* Fails with FILCH_INHERITED if it is. */
filch_status filch_pool_check_own(const filch_pool *pool);

static inline struct filch_client *filch_pool_client(const filch_pool *pool) {
  return LOAD(&pool->client, ACQUIRE); /* from the executor that installs it */
}

#endif
