/* One of a pool's own threads. */
#ifndef FILCH_RUNTIME_POOL_WORKER_H
#define FILCH_RUNTIME_POOL_WORKER_H

#include <pthread.h>

#include "deque/queue.h"
#include "runtime/context/flag.h"
#include "runtime/fork/slot.h"
#include "runtime/metrics/sampler.h"
#include "runtime/os/signals.h"
#include "runtime/sync/parker.h"
#include "runtime/sync/spin.h"

/* What a new thread does first. */
enum filch_beginning {
  FILCH_BEGIN_TAKING,      /* the task that it was handed, if any, and then the queues */
  FILCH_BEGIN_SEARCHING,   /* so that it supplies a successor if it leaves work behind */
  FILCH_BEGIN_STANDING_IN, /* it was handed a job that is not a task from outside */
};

/* It lasts as long as its pool, and serves a new thread once the old one has retired. */
struct filch_worker {
  struct filch_slot slot;

  /* Written by its own thread. Anyone may read the atomic ones. */
  alignas(2 * CACHE_LINE) struct filch_queue_reader reader;
  struct filch_queue_reader posted_reader;
  uint64_t random;
  struct filch_spin_history spin_history;
  const char *stack_base;
  unsigned turns;    /* of its busy loop */
  bool took_offer;   /* as its latest search ended */
  bool is_in_child;  /* its task has called fork(), and this is the copy */
  int64_t polled_at; /* when its busy loop last read the clock */
  int64_t trim_at;   /* when to give back the memory of a burst; 0 if there is none */
  _Atomic uint64_t sleeps, outside_tasks;
  _Atomic uint64_t tasks_completed; /* these two count the tasks of the pool's client */
  _Atomic bool is_active;
  _Atomic unsigned blocking_depth;
  _Atomic pid_t thread_id;
  _Atomic(struct filch_eventcount *) join_eventcount; /* see filch_worker_join_ticket */
  _Atomic uint32_t join_ticket;
  _Atomic(const filch_group *) awaited_group; /* the innermost; only ever compared */

  /* For its tasks that have no future. Thieves of their pieces read these too. */
  alignas(CACHE_LINE) struct filch_context context;
  struct filch_flag flag;

  /* Written by whoever starts or wakes the thread. */
  alignas(2 * CACHE_LINE) struct filch_parker parker;
  struct filch_signals signals;
  _Atomic bool
      awaits_hand_off;     /* it is spinning, and so keeps its signals; it writes this itself */
  struct filch_job handed; /* to be run first, unless `fn` is NULL */
  enum filch_beginning beginning;
  size_t stack_size;
  struct filch_bitmap_bit bit; /* in pool->workers */
  struct filch_sample sample;  /* for FILCH_WORK_TIMED; the thread writes it while awake */
  struct filch_hand_off_sampler hand_offs;

  /* Under the pool's lock. */
  pthread_t thread;
  unsigned number; /* in its thread's name; 0 while it has no thread */
  struct filch_worker *next_vacant;

  /* Under the stall watch's lock. */
  int64_t cpu_time_seen;
  unsigned blocked_looks;
};

/* NULL on a thread of the host. A worker keeps it while it borrows a slot in another pool. */
extern FILCH_THREAD_LOCAL struct filch_worker *filch_current_worker;

/* The worker whose task the context is part of, or NULL if that runs on a thread of the host. */
const struct filch_worker *filch_worker_under(const struct filch_context *context);

/* For whoever starts or wakes the thread. */
static inline void filch_worker_hand(struct filch_worker *worker, struct filch_job job) {
  worker->handed = job;
  if (job.fn) worker->sample = filch_hand_off_sample(&worker->hand_offs);
}

/* For the same: its work meets signals as the caller's would. */
static inline void filch_worker_pass_signals(struct filch_worker *worker) {
  const struct filch_worker *giver = filch_current_worker;
  STORE(&worker->signals.given,
        giver ? LOAD(&giver->signals.given, RELAXED) : filch_signals_of_host(), RELAXED);
}

static inline void filch_worker_wake(struct filch_worker *worker) {
  if (!LOAD(&worker->awaits_hand_off, RELAXED)) filch_worker_pass_signals(worker);
  filch_unpark(&worker->parker);
}

static inline filch_pool *filch_worker_pool(const struct filch_worker *worker) {
  return worker ? worker->slot.pool : NULL;
}

static inline const filch_group *filch_worker_awaited_group(const struct filch_worker *worker) {
  return LOAD(&worker->awaited_group, RELAXED);
}

/* The rest is for a worker's own thread. */

static inline size_t filch_worker_stack_left(const struct filch_worker *worker) {
  return worker->stack_size -
         ((uintptr_t)worker->stack_base - (uintptr_t)__builtin_frame_address(0));
}

/* The floating-point mode in which tasks start on the calling thread. */
static inline filch_float_state filch_task_float_mode(void) {
  return filch_current_worker ? filch_current_worker->context.float_mode : FILCH_DEFAULT_FLOAT_MODE;
}

/* The result is for filch_count_end, since a task may run another that it waits for. */
static inline bool filch_count_start(struct filch_worker *worker) {
  bool was_active = LOAD(&worker->is_active, RELAXED);
  STORE(&worker->is_active, true, RELAXED);
  return was_active;
}

static inline void filch_count_end(struct filch_worker *worker, bool was_active) {
  STORE(&worker->is_active, was_active, RELAXED);
  /* Whoever reads the count, in filch_executor_get_counters, also sees what the task did. */
  STORE(&worker->tasks_completed, LOAD(&worker->tasks_completed, RELAXED) + 1, RELEASE);
}

#endif
