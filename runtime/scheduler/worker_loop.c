/* The one worker loop. */
#include <assert.h>

#include "runtime/context/user_call.h"
#include "runtime/os/roster.h"
#include "runtime/os/thread.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/phase.h"
#include "runtime/pool/threads.h"
#include "runtime/pool/trim.h"
#include "runtime/scheduler/idle.h"
#include "runtime/scheduler/lifecycle.h"
#include "runtime/sources/sources.h"
#include "runtime/time/timers.h"

/* Of short tasks, so that reading the clock costs them nothing. */
#define ROUNDS_PER_POLL 64

static inline void call_outside(struct filch_worker *worker, struct filch_job job) {
  COUNT(&worker->outside_tasks);
  struct filch_client *client = filch_pool_client(worker->slot.pool);
  if (client) {
    client->run(client, worker, job);
  } else {
    CALL_USER(job.fn, job.arg);
  }
}

__attribute__((noinline)) static void call_timed(struct filch_worker *worker,
                                                 struct filch_job job) {
  struct filch_sampler *sampler = &worker->slot.pool->sampler;
  struct filch_sample sample = worker->sample;
  filch_histogram_add(&sampler->queue_wait, filch_now() - sample.submitted_at, sample.weight);
  int64_t start = filch_now();
  call_outside(worker, job);
  filch_histogram_add(&sampler->run_time, filch_now() - start, sample.weight);
}

static inline void call(struct filch_worker *worker, const struct filch_work *work) {
  if (work->kind == FILCH_WORK_OUTSIDE) {
    call_outside(worker, work->job);
  } else if (work->kind == FILCH_WORK_SPAWNED) {
    CALL_USER(work->job.fn, work->job.arg);
  } else if (work->kind == FILCH_WORK_FORK) {
    filch_run_stolen(&worker->slot, work->job, filch_slot_cursor(&worker->slot));
  } else {
    call_timed(worker, work->job);
  }
}

__attribute__((cold, noinline)) static void clean_up_after_task(struct filch_worker *worker) {
  /* What is left in the worker's queues is for the parent to run. */
  if (worker->is_in_child) pthread_exit(NULL);
  filch_blocking_end_all(worker);
}

static inline void run(struct filch_worker *worker, const struct filch_work *work) {
  filch_signals_open(&worker->signals);
  call(worker, work);
  if (UNLIKELY(LOAD(&worker->blocking_depth, RELAXED))) clean_up_after_task(worker);
  if (UNLIKELY(filch_current_context != &worker->context)) filch_task_was_left_without_returning();
  filch_flag_end(&worker->flag);
  filch_float_state_set(worker->context.float_mode); /* quicker than asking whether it changed */
}

static inline __attribute__((always_inline)) bool run_next(const struct filch_source *source,
                                                           struct filch_worker *worker) {
  struct filch_work work;
  if (!source->next || !source->next(worker, &work)) return false;
  run(worker, &work);
  return true;
}

/* For a worker that never runs out of work. Returns the rounds until its next call. */
__attribute__((cold, noinline)) static unsigned poll_while_busy(struct filch_worker *worker) {
  int64_t now = filch_clock_now();
  bool are_short = now - worker->polled_at < MILLISECONDS;
  worker->polled_at = now;
  filch_cpu_watch_poll(now);
  return are_short ? ROUNDS_PER_POLL : 1;
}

/* The sources take turns, so that none starves. False if the worker has retired. */
static bool run_until_idle(struct filch_worker *worker) {
  filch_pool *pool = worker->slot.pool;
  unsigned rounds_left = 2;
  for (bool has_run = true; has_run;) {
    if (UNLIKELY(--rounds_left == 0)) rounds_left = poll_while_busy(worker);
    if (UNLIKELY(filch_threads_may_be_too_many(pool)) && !filch_spawns_in(&worker->slot) &&
        filch_worker_retire(pool, FILCH_FOREVER))
      return false;
    has_run = false;
#define RUN_NEXT(source) has_run |= run_next(&(source), worker);
    FILCH_SOURCES(RUN_NEXT)
  }
  return true;
}

/* False if it has retired before it found any work. */
static bool begin(struct filch_worker *worker) {
  struct filch_work work;
  if (worker->beginning == FILCH_BEGIN_SEARCHING) {
    FETCH_SUB(&worker->slot.pool->threads.starting, 1, SEQ_CST); /* against producers */
    if (!filch_idle_await_work(worker, &work)) return false;
  } else if (!filch_hand_off_take(&(struct filch_search){.worker = worker}, &work)) {
    return true;
  }
  bool stands_in = worker->beginning == FILCH_BEGIN_STANDING_IN;
  if (stands_in) work.kind = FILCH_WORK_SPAWNED;
  do {
    run(worker, &work);
    /* A stand-in must take no queued task, so it runs its spawns here and can then retire. */
  } while (stands_in && filch_threads_are_over_ceiling(worker->slot.pool) &&
           filch_spawns_take_own(worker, &work));
  return true;
}

static void serve_pool(struct filch_worker *worker) {
  filch_pool *pool = worker->slot.pool;
  worker->flag.home = filch_pool_home(pool);
  worker->context = (struct filch_context){.pool = pool,
                                           .flag = &worker->flag,
                                           .float_mode = filch_float_mode_get(),
                                           .is_workers = true,
                                           .holds_up = pool};
  struct filch_outer_context outer = filch_context_enter(&worker->context, NULL);
  filch_current_worker = worker;
  filch_held_slots = &worker->slot;
  filch_watch_thread_end();

  struct filch_work work;
  if (begin(worker)) {
    while (run_until_idle(worker) && filch_idle_await_work(worker, &work)) run(worker, &work);
  }
  assert(!worker->handed.fn && !filch_spawns_in(&worker->slot));
  if (filch_pool_thread_count(pool) == 0) filch_trim_shared(pool); /* see filch_trim_later */

  filch_held_slots = NULL;
  filch_current_worker = NULL;
  filch_context_leave(outer);
}

static void announce_start(void *pool) { filch_pool_announce(pool, FILCH_THREAD_STARTED); }

/* The CPUs and the signal mask that a hook sets are the host's choice, and stay. */
__attribute__((noinline)) static void run_start_hooks(struct filch_worker *worker) {
  filch_pool *pool = worker->slot.pool;
  struct filch_cpus before;
  bool follows = !pool->threads.traits.cpus && filch_cpus_of_thread(0, &before);
  const struct filch_client *client = filch_pool_client(pool);
  if (pool->threads.hooks[FILCH_THREAD_STARTED] || (client && client->has_start_hook)) {
    filch_signals_run_hook(&worker->signals, announce_start, pool);
  } else {
    announce_start(pool);
  }
  if (follows) filch_roster_follow(&before);
}

static void *worker_main(void *context) {
  struct filch_worker *worker = context;
  filch_pool *pool = worker->slot.pool;
  worker->stack_base = __builtin_frame_address(0);
  STORE(&worker->thread_id, filch_thread_id(), RELAXED);
  pthread_mutex_lock(&pool->threads.name_lock);
  filch_thread_name(pthread_self(), pool->threads.name, worker->number);
  pthread_mutex_unlock(&pool->threads.name_lock);
  filch_thread_begin(NULL);
  filch_signals_begin(&worker->signals, pool->threads.traits.open_signals);
  run_start_hooks(worker);
  filch_rcu_begin_thread();
  serve_pool(worker);
  filch_slot_release(&worker->slot);
  filch_sources_leave(worker);
  filch_rcu_end_thread();
  filch_threads_vacate(worker);
  filch_pool_let_go(pool);
  return NULL;
}

const struct filch_scheduler filch_scheduler = {worker_main, filch_sources_have_work};

/* A task that calls fork() goes on in the child as an ordinary thread, outside every pool. */
static void leave_pools(void) {
  for (struct filch_slot *slot = filch_held_slots; slot; slot = slot->outer) {
    STORE(&slot->steal_request, 0, RELAXED); /* so that its forks are never published */
    if (!slot->worker) continue;
    slot->worker->is_in_child = true;
    STORE(&slot->worker->blocking_depth, 1, RELAXED); /* which is tested after every task */
  }
  filch_held_slots = NULL;
  filch_current_worker = NULL;
  filch_context_enter(NULL, NULL);
}

FILCH_MODULE(WORKERS, .in_child = leave_pools)
