#include "runtime/pool/threads.h"

#include <assert.h>
#include <errno.h>
#include <filch/blocking.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/context/user_call.h"
#include "runtime/os/memory.h"
#include "runtime/os/thread.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/supply.h"

/* So that a long chain of tasks that wait for each other needs few stand-ins. */
#define STAND_IN_STACK ((size_t)16 << 20)

/* Under the pool's lock. Against producers, who make work visible and then read the reserves. */
static void update_reserves(filch_pool *pool) {
  const struct filch_thread_set *threads = &pool->threads;
  unsigned size = LOAD(&threads->size, RELAXED), reserves = 0;
  if (size < LOAD(&threads->core, RELAXED)) reserves |= FILCH_RESERVE_BELOW_CORE;
  bool may_grow = size < LOAD(&threads->max, RELAXED) && !threads->spares_are_extra;
  if (may_grow) reserves |= FILCH_RESERVE_BELOW_MAX;
  unsigned old =
      LOAD(&pool->reserves, RELAXED) & (FILCH_RESERVE_BELOW_CORE | FILCH_RESERVE_BELOW_MAX);
  if (reserves != old) FETCH_ADD(&pool->reserves, reserves - old, SEQ_CST);
}

void filch_threads_set_limits(filch_pool *pool, const struct filch_thread_limits *limits) {
  struct filch_thread_set *threads = &pool->threads;
  pthread_mutex_lock(&pool->lock);
  /* Against a sleeper, which sets its bit and then reads these to time its retirement. */
  if (limits->min < LOAD(&threads->min, RELAXED) ||
      limits->keep_alive_ns < LOAD(&threads->keep_alive_ns, RELAXED)) {
    STORE(&threads->lowered_at, filch_clock_now(), SEQ_CST);
  }
  STORE(&threads->min, limits->min, SEQ_CST);
  STORE(&threads->core, limits->core, SEQ_CST);
  STORE(&threads->max, limits->max, SEQ_CST);
  STORE(&threads->keep_alive_ns, limits->keep_alive_ns, SEQ_CST);
  if (limits->spares_are_extra && !threads->spares_are_extra) threads->spares_are_extra = true;
  STORE(&threads->grows_first, limits->grows_first, SEQ_CST);
  STORE(&threads->hands_off, limits->hands_off, SEQ_CST);
  update_reserves(pool);
  pthread_mutex_unlock(&pool->lock);
  filch_idle_wake_all(pool);
  filch_supply_recheck(pool, FILCH_DEMAND_PIECE);
  filch_eventcount_notify(&pool->room);
}

struct filch_thread_limits filch_pool_limits(const filch_pool *pool) {
  const struct filch_thread_set *threads = &pool->threads;
  return (struct filch_thread_limits){
      LOAD(&threads->min, RELAXED),        LOAD(&threads->core, RELAXED),
      LOAD(&threads->max, RELAXED),        LOAD(&threads->keep_alive_ns, RELAXED),
      threads->spares_are_extra,           LOAD(&threads->hands_off, RELAXED),
      LOAD(&threads->grows_first, RELAXED)};
}

/* The next producer, sleeper or tick of the stall watch then calls filch_spares_retry. */
static void owe_spare(filch_pool *pool) {
  FETCH_OR(&pool->reserves, FILCH_RESERVE_SPARE_OWED, SEQ_CST); /* against producers */
}

/* Leaves a worker without a thread at the head of the vacant list. */
static bool make_vacancy(filch_pool *pool) {
  if (pool->threads.vacant) return true;
  struct filch_worker *worker = filch_allocate_lines(sizeof *worker);
  if (!worker) return false;
  filch_slot_init(&worker->slot, pool, &pool->arena, worker);
  worker->random = (uintptr_t)worker;
  if (!filch_bitmap_reserve(&pool->arena.slots) || !filch_bitmap_reserve(&pool->workers)) {
    free(worker);
    return false;
  }
  filch_bitmap_add(&pool->arena.slots, &worker->slot, &worker->slot.bit);
  filch_bitmap_add(&pool->workers, worker, &worker->bit);
  pool->threads.vacant = worker;
  return true;
}

static filch_status start_worker(filch_pool *pool, struct filch_job first,
                                 enum filch_beginning beginning) {
  struct filch_thread_set *threads = &pool->threads;
  if (!make_vacancy(pool)) return FILCH_NO_MEMORY;
  struct filch_worker *worker = threads->vacant;
  assert(!worker->number);
  filch_worker_hand(worker, first);
  filch_worker_pass_signals(worker);
  worker->spin_history = (struct filch_spin_history){0};
  worker->beginning = beginning;
  worker->number = threads->started + 1;
  unsigned size = FETCH_ADD(&threads->size, 1, SEQ_CST) + 1;
  update_reserves(pool);
  FETCH_ADD(&pool->awake, 1, SEQ_CST);
  size_t extra_stack = beginning == FILCH_BEGIN_STANDING_IN ? STAND_IN_STACK : 0;
  worker->stack_size = threads->stack_size + extra_stack;
  int error = filch_thread_start(&worker->thread, worker->stack_size, &threads->traits,
                                 pool->scheduler->worker_main, worker);
  if (error) {
    worker->number = 0;
    FETCH_SUB(&threads->size, 1, SEQ_CST);
    update_reserves(pool);
    filch_idle_count_out(pool);
    return error == ENOMEM ? FILCH_NO_MEMORY : FILCH_NO_THREAD;
  }
  threads->vacant = worker->next_vacant;
  threads->started++;
  if (beginning == FILCH_BEGIN_SEARCHING && LOAD(&threads->phase, RELAXED) == FILCH_PHASE_CLOSED) {
    STORE(&threads->forks_while_closed, true, RELAXED);
  }
  threads->holds++;
  if (size > LOAD(&threads->largest, RELAXED)) STORE(&threads->largest, size, RELAXED);
  if (size == 1 && LOAD(&threads->phase, RELAXED) == FILCH_PHASE_OPEN)
    filch_queue_reopen(&pool->queue);
  return FILCH_OK;
}

/* A closed pool takes no new task, but the work that it has accepted may still get threads. */
static bool may_start(const filch_pool *pool, enum filch_start_reason reason, bool has_job) {
  uint32_t phase = LOAD(&pool->threads.phase, RELAXED);
  if (phase != FILCH_PHASE_CLOSED) return phase == FILCH_PHASE_OPEN;
  if (reason == FILCH_START_FOR_PIECES || reason == FILCH_START_STAND_IN) return true;
  return !has_job && LOAD(&pool->threads.size, RELAXED) > 0 &&
         filch_queue_live_size(&pool->queue) > 0;
}

static unsigned ceiling(const filch_pool *pool, unsigned spares) {
  return LOAD(&pool->threads.max, SEQ_CST) + (pool->threads.spares_are_extra ? spares : 0);
}

/* A joiner counts as busy, since its thief is, unless every unblocked worker is a joiner. */
static bool keeps_cpus_busy(const filch_pool *pool, unsigned size) {
  const struct filch_spares *spares = &pool->spares;
  unsigned stalled = LOAD(&spares->stalled, SEQ_CST); /* more threads may only queue for one lock */
  unsigned blocked = LOAD(&spares->declared, SEQ_CST) +
                     (stalled < FILCH_DEFAULT_MAX_SPARES ? stalled : FILCH_DEFAULT_MAX_SPARES);
  unsigned core = LOAD(&pool->threads.core, RELAXED), cpus = filch_cpus_seen();
  return size >= blocked + (core > cpus ? core : cpus) &&
         size > blocked + LOAD(&spares->joiners, SEQ_CST);
}

/* Sequentially consistent: a worker that retires lowers the size and then looks for work. */
bool filch_threads_are_enough(const filch_pool *pool, enum filch_start_reason reason) {
  unsigned size = LOAD(&pool->threads.size, SEQ_CST), spares = LOAD(&pool->spares.count, SEQ_CST);
  switch (reason) {
    case FILCH_START_BELOW_ONE:
      return size >= 1;
    case FILCH_START_BELOW_CORE:
      return size >=
             LOAD(&pool->threads.core, RELAXED) + (pool->threads.spares_are_extra ? spares : 0);
    case FILCH_START_BELOW_MAX:
      return size >= ceiling(pool, spares);
    case FILCH_START_FOR_PIECES:
      return size >= ceiling(pool, spares) || keeps_cpus_busy(pool, size);
    case FILCH_START_SPARE:
      return spares >= filch_spares_wanted(pool) || size >= ceiling(pool, spares + 1);
    case FILCH_START_SPARE_FOR_WORK:
      return spares >= filch_spares_wanted_for_work(pool) || size >= ceiling(pool, spares + 1);
    default: /* a stand-in replaces the calling worker, or one of a starved pool */
      return !(filch_current_worker && filch_current_worker->slot.pool == pool) &&
             !filch_pool_is_starved(pool);
  }
}

/* Under the pool's lock. */
static filch_status try_start(filch_pool *pool, enum filch_start_reason reason,
                              struct filch_job first, enum filch_beginning beginning) {
  if (!may_start(pool, reason, first.fn)) return FILCH_SHUT_DOWN;
  if (filch_threads_are_enough(pool, reason)) return FILCH_REJECTED;
  bool is_spare = reason == FILCH_START_SPARE || reason == FILCH_START_SPARE_FOR_WORK;
  if (is_spare) FETCH_ADD(&pool->spares.count, 1, SEQ_CST);
  filch_status status = start_worker(pool, first, beginning);
  if (!status && first.fn && reason != FILCH_START_STAND_IN) FETCH_ADD(&pool->bypassed, 1, RELAXED);
  if (is_spare && status) FETCH_SUB(&pool->spares.count, 1, SEQ_CST);
  if (status && (is_spare || beginning == FILCH_BEGIN_SEARCHING)) owe_spare(pool);
  return status;
}

filch_status filch_threads_start(filch_pool *pool, enum filch_start_reason reason,
                                 struct filch_job first) {
  if (filch_pool_is_inherited(pool)) return FILCH_INHERITED;
  pthread_mutex_lock(&pool->lock);
  filch_status status =
      try_start(pool, reason, first,
                reason == FILCH_START_STAND_IN ? FILCH_BEGIN_STANDING_IN : FILCH_BEGIN_TAKING);
  pthread_mutex_unlock(&pool->lock);
  return status;
}

void filch_threads_start_searcher(filch_pool *pool, enum filch_start_reason reason) {
  if (filch_pool_is_inherited(pool)) return;
  pthread_mutex_lock(&pool->lock);
  if (!LOAD(&pool->threads.starting, SEQ_CST)) {
    /* Against producers, who leave their work to the thread that is starting. */
    FETCH_ADD(&pool->threads.starting, 1, SEQ_CST);
    if (try_start(pool, reason, (struct filch_job){0}, FILCH_BEGIN_SEARCHING)) {
      FETCH_SUB(&pool->threads.starting, 1, SEQ_CST);
    }
  }
  pthread_mutex_unlock(&pool->lock);
}

filch_status filch_threads_start_core(filch_pool *pool) {
  filch_status status;
  do {
    status = filch_threads_start(pool, FILCH_START_BELOW_CORE, (struct filch_job){0});
  } while (status == FILCH_OK);
  return status == FILCH_REJECTED ? FILCH_OK : status;
}

void filch_threads_rename(filch_pool *pool, const char *name) {
  struct filch_thread_set *threads = &pool->threads;
  pthread_mutex_lock(&pool->lock);
  pthread_mutex_lock(&threads->name_lock);
  snprintf(threads->name, sizeof threads->name, "%s", name);
  struct filch_worker *worker;
  FILCH_FOR_EACH_WORKER(worker, pool) {
    if (worker->number) filch_thread_name(worker->thread, name, worker->number);
  }
  pthread_mutex_unlock(&threads->name_lock);
  pthread_mutex_unlock(&pool->lock);
}

void filch_pool_announce(filch_pool *pool, enum filch_pool_event event) {
  struct filch_client *client = filch_pool_client(pool);
  if (client) client->announce(client, event);
  if (!pool->threads.hooks[event]) return;
  /* This context tells filch_pool_destroy that the pool is waiting for the hook. */
  struct filch_context context = filch_context_fresh(NULL, pool);
  struct filch_outer_context outer = filch_context_enter(&context, NULL);
  CALL_USER(pool->threads.hooks[event], pool->threads.user);
  if (!filch_context_leave(outer)) pthread_exit(NULL); /* in the child of a fork() */
}

bool filch_threads_are_over_ceiling(const filch_pool *pool) {
  return LOAD(&pool->threads.size, SEQ_CST) > ceiling(pool, LOAD(&pool->spares.count, SEQ_CST));
}

void filch_threads_count_out(filch_pool *pool) {
  struct filch_thread_set *threads = &pool->threads;
  assert(LOAD(&threads->size, RELAXED) > 0);
  /* Above the ceiling the leaver counts as a stand-in, since the spares may still be needed. */
  bool is_stand_in = threads->spares_are_extra && filch_threads_are_over_ceiling(pool);
  STORE(&threads->size, LOAD(&threads->size, RELAXED) - 1, SEQ_CST);
  if (LOAD(&pool->spares.count, RELAXED) && !is_stand_in)
    FETCH_SUB(&pool->spares.count, 1, SEQ_CST);
  update_reserves(pool);
  if (LOAD(&pool->spares.count, RELAXED) < filch_spares_wanted(pool) && threads->spares_are_extra) {
    owe_spare(pool); /* a spare that is still needed has left early; see README.md */
  }
}

void filch_threads_vacate(struct filch_worker *worker) {
  filch_pool *pool = worker->slot.pool;
  filch_pool_announce(pool, FILCH_THREAD_LEAVING);
  filch_idle_count_out(pool);
  filch_thread_finish(LOAD(&pool->threads.is_permanent, RELAXED) ? NULL : pool);
  pthread_mutex_lock(&pool->lock);
  worker->number = 0;
  worker->next_vacant = pool->threads.vacant;
  pool->threads.vacant = worker;
  pthread_mutex_unlock(&pool->lock);
}

void filch_threads_destroy(filch_pool *pool) {
  struct filch_thread_set *threads = &pool->threads;
  assert(LOAD(&threads->size, RELAXED) == 0);
  while (threads->vacant) {
    struct filch_worker *worker = threads->vacant;
    threads->vacant = worker->next_vacant;
    free(worker);
  }
  pthread_mutex_destroy(&threads->name_lock);
}
