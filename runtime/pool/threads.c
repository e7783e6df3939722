#include "runtime/pool/threads.h"

#include <stdio.h>
#include <stdlib.h>

#include <filch/blocking.h>
#include "runtime/os/memory.h"
#include "runtime/os/thread_state.h"
#include "runtime/pool/idle.h"
#include "runtime/pool/spares.h"
#include "runtime/pool/supply.h"

/* So that a long chain of tasks that wait for each other needs few stand-ins. */
#define STAND_IN_STACK ((size_t)16 << 20)

/* Under the pool's lock. Against producers, who make work visible and then read the reserves. */
static void update_reserves(filch_pool *pool) {
  const struct filch_crew *crew = &pool->crew;
  unsigned size = LOAD(&crew->size, RELAXED), reserves = 0;
  if (size < LOAD(&crew->core, RELAXED)) reserves |= FILCH_RESERVE_BELOW_CORE;
  if (size < LOAD(&crew->most, RELAXED) && !crew->spares_are_extra) {
    reserves |= FILCH_RESERVE_BELOW_MOST;
  }
  unsigned old =
      LOAD(&pool->reserves, RELAXED) & (FILCH_RESERVE_BELOW_CORE | FILCH_RESERVE_BELOW_MOST);
  if (reserves != old) FETCH_ADD(&pool->reserves, reserves - old, SEQ_CST);
}

/*
 * Untested order (least, core, keep_alive_ns, lowered_at): a sleeper that acquires a later one of
 * these has the earlier ones.
 */
void filch_crew_set_limits(filch_pool *pool, const struct filch_crew_limits *limits) {
  struct filch_crew *crew = &pool->crew;
  pthread_mutex_lock(&pool->lock);
  /* A sleeper sets its flag and then reads these. */
  if (limits->least < LOAD(&crew->least, RELAXED) ||
      limits->keep_alive_ns < LOAD(&crew->keep_alive_ns, RELAXED)) {
    STORE(&crew->lowered_at, filch_clock_now(), SEQ_CST);
  }
  STORE(&crew->least, limits->least, SEQ_CST);
  STORE(&crew->core, limits->core, SEQ_CST);
  STORE(&crew->most, limits->most, SEQ_CST);
  STORE(&crew->keep_alive_ns, limits->keep_alive_ns, SEQ_CST);
  if (limits->spares_are_extra) crew->spares_are_extra = true;
  STORE(&crew->grows_first, limits->grows_first, SEQ_CST);
  STORE(&crew->hands_off, limits->hands_off, SEQ_CST);
  update_reserves(pool);
  pthread_mutex_unlock(&pool->lock);
  filch_idle_wake_all(pool);
  filch_supply_recheck(pool, FILCH_DEMAND_PIECE);
  filch_gate_open(&pool->room);
}

struct filch_crew_limits filch_crew_limits(const filch_pool *pool) {
  const struct filch_crew *crew = &pool->crew;
  return (struct filch_crew_limits){
      LOAD(&crew->least, RELAXED),      LOAD(&crew->core, RELAXED),
      LOAD(&crew->most, RELAXED),       LOAD(&crew->keep_alive_ns, RELAXED),
      crew->spares_are_extra,           LOAD(&crew->hands_off, RELAXED),
      LOAD(&crew->grows_first, RELAXED)};
}

/* Leaves a worker without a thread at the head of the vacant list. */
static bool make_vacancy(filch_pool *pool) {
  if (pool->crew.vacant) return true;
  struct filch_worker *worker = filch_allocate_lines(sizeof *worker);
  if (!worker) return false;
  filch_lane_init(&worker->lane, pool, &pool->arena, worker);
  worker->random = (uintptr_t)worker;
  if (!filch_roster_reserve(&pool->arena.lanes) || !filch_roster_reserve(&pool->workers)) {
    free(worker);
    return false;
  }
  filch_roster_add(&pool->arena.lanes, &worker->lane, &worker->lane.seat);
  filch_roster_add(&pool->workers, worker, &worker->seat);
  pool->crew.vacant = worker;
  return true;
}

static filch_status start_worker(filch_pool *pool, struct filch_job first,
                                 enum filch_beginning beginning) {
  struct filch_crew *crew = &pool->crew;
  if (!make_vacancy(pool)) return FILCH_NO_MEMORY;
  struct filch_worker *worker = crew->vacant;
  filch_worker_hand(worker, first);
  worker->beginning = beginning;

  worker->number = crew->started + 1;
  unsigned size = FETCH_ADD(&crew->size, 1, SEQ_CST) + 1;
  update_reserves(pool);
  FETCH_ADD(&pool->awake, 1, SEQ_CST);
  size_t extra_stack = beginning == FILCH_BEGIN_STANDING_IN ? STAND_IN_STACK : 0;
  worker->stack_size = crew->stack_size + extra_stack;
  if (filch_thread_start(&worker->thread, worker->stack_size, &crew->traits,
                         pool->scheduler->worker_main, worker)) {
    worker->number = 0;
    FETCH_SUB(&crew->size, 1, SEQ_CST);
    update_reserves(pool);
    filch_idle_count_out(pool);
    return FILCH_NO_THREAD;
  }
  crew->vacant = worker->next_vacant;
  crew->started++;
  if (beginning == FILCH_BEGIN_SEARCHING && LOAD(&crew->phase, RELAXED) == FILCH_PHASE_CLOSED) {
    STORE(&crew->forks_while_closed, true, RELAXED);
  }
  crew->holds++;
  if (size > LOAD(&crew->largest, RELAXED)) STORE(&crew->largest, size, RELAXED);
  if (size == 1 && LOAD(&crew->phase, RELAXED) == FILCH_PHASE_OPEN)
    filch_queue_reopen(&pool->queue);
  return FILCH_OK;
}

/* A closed pool takes no new task, but the work that it has accepted may still get threads. */
static bool may_hire(const filch_pool *pool, enum filch_hire_below below, struct filch_job first) {
  uint32_t phase = LOAD(&pool->crew.phase, RELAXED);
  if (phase != FILCH_PHASE_CLOSED) return phase == FILCH_PHASE_OPEN;
  if (below == FILCH_HIRE_FOR_PIECES || below == FILCH_HIRE_STAND_IN) return true;
  return !first.fn && LOAD(&pool->crew.size, RELAXED) > 0 &&
         filch_queue_discounted_size(&pool->queue) > 0;
}

static unsigned ceiling(const filch_pool *pool, unsigned spares) {
  return LOAD(&pool->crew.most, SEQ_CST) + (pool->crew.spares_are_extra ? spares : 0);
}

/* Joiners leave work to the others, and count only when there are none. */
static bool keeps_cpus_busy(const filch_pool *pool, unsigned size) {
  const struct filch_spares *spares = &pool->spares;
  unsigned stalled = LOAD(&spares->stalled, SEQ_CST); /* more threads may only queue for one lock */
  unsigned blocked = LOAD(&spares->declared, SEQ_CST) +
                     (stalled < FILCH_DEFAULT_MAX_SPARES ? stalled : FILCH_DEFAULT_MAX_SPARES);
  unsigned core = LOAD(&pool->crew.core, RELAXED);
  return size >= blocked + (core > pool->cpus ? core : pool->cpus) &&
         size > blocked + LOAD(&spares->joiners, SEQ_CST);
}

/* Sequentially consistent: a worker that retires lowers the size and then looks for work. */
bool filch_crew_has_enough(const filch_pool *pool, enum filch_hire_below below) {
  unsigned size = LOAD(&pool->crew.size, SEQ_CST), spares = LOAD(&pool->spares.hired, SEQ_CST);
  switch (below) {
    case FILCH_HIRE_BELOW_ONE:
      return size >= 1;
    case FILCH_HIRE_BELOW_CORE:
      return size >= LOAD(&pool->crew.core, RELAXED) + (pool->crew.spares_are_extra ? spares : 0);
    case FILCH_HIRE_BELOW_MOST:
      return size >= ceiling(pool, spares);
    case FILCH_HIRE_FOR_PIECES:
      return size >= ceiling(pool, spares) || keeps_cpus_busy(pool, size);
    case FILCH_HIRE_SPARE:
      return spares >= filch_spares_wanted(pool) || size >= ceiling(pool, spares + 1);
    case FILCH_HIRE_SPARE_FOR_WORK:
      return spares >= filch_spares_wanted_for_work(pool) || size >= ceiling(pool, spares + 1);
    default: /* one at a time, in place of the calling worker or of one that sleeps */
      return !(filch_current_worker && filch_current_worker->lane.pool == pool) &&
             !filch_pool_is_starved(pool);
  }
}

/* Under the pool's lock. */
static filch_status hire(filch_pool *pool, enum filch_hire_below below, struct filch_job first,
                         enum filch_beginning beginning) {
  if (!may_hire(pool, below, first)) return FILCH_SHUT_DOWN;
  if (filch_crew_has_enough(pool, below)) return FILCH_REJECTED;
  bool is_spare = below == FILCH_HIRE_SPARE || below == FILCH_HIRE_SPARE_FOR_WORK;
  if (is_spare) FETCH_ADD(&pool->spares.hired, 1, SEQ_CST);
  filch_status status = start_worker(pool, first, beginning);
  if (!status && first.fn && below != FILCH_HIRE_STAND_IN) FETCH_ADD(&pool->bypassed, 1, RELAXED);
  if (is_spare && status) FETCH_SUB(&pool->spares.hired, 1, SEQ_CST);
  if (status && (is_spare || beginning == FILCH_BEGIN_SEARCHING)) filch_spares_note_failure(pool);
  return status;
}

filch_status filch_crew_hire(filch_pool *pool, enum filch_hire_below below,
                             struct filch_job first) {
  if (filch_pool_is_inherited(pool)) return FILCH_INHERITED;
  pthread_mutex_lock(&pool->lock);
  filch_status status =
      hire(pool, below, first,
           below == FILCH_HIRE_STAND_IN ? FILCH_BEGIN_STANDING_IN : FILCH_BEGIN_TAKING);
  pthread_mutex_unlock(&pool->lock);
  return status;
}

void filch_crew_hire_searcher(filch_pool *pool, enum filch_hire_below below) {
  if (filch_pool_is_inherited(pool)) return;
  pthread_mutex_lock(&pool->lock);
  /* Against producers, who leave their work to the thread that is starting. */
  if (!LOAD(&pool->crew.starting, SEQ_CST)) {
    FETCH_ADD(&pool->crew.starting, 1, SEQ_CST);
    if (hire(pool, below, (struct filch_job){0}, FILCH_BEGIN_SEARCHING)) {
      FETCH_SUB(&pool->crew.starting, 1, SEQ_CST);
    }
  }
  pthread_mutex_unlock(&pool->lock);
}

filch_status filch_crew_hire_core(filch_pool *pool) {
  filch_status status;
  do {
    status = filch_crew_hire(pool, FILCH_HIRE_BELOW_CORE, (struct filch_job){0});
  } while (status == FILCH_OK);
  return status == FILCH_REJECTED ? FILCH_OK : status;
}

void filch_crew_rename(filch_pool *pool, const char *name) {
  struct filch_crew *crew = &pool->crew;
  pthread_mutex_lock(&pool->lock);
  pthread_mutex_lock(&crew->name_lock);
  snprintf(crew->name, sizeof crew->name, "%s", name);
  struct filch_worker *worker;
  for (size_t i = 0; (worker = filch_roster_at(&pool->workers, i)); i++) {
    if (worker->number) filch_thread_name(worker->thread, name, worker->number);
  }
  pthread_mutex_unlock(&crew->name_lock);
  pthread_mutex_unlock(&pool->lock);
}

/* Its context tells filch_pool_destroy that the pool is waiting for the hook. */
static void call_hook(filch_pool *pool, void (*hook)(void *user)) {
  if (!hook) return;
  struct filch_context context = filch_context_fresh(NULL, pool);
  struct filch_outer_context outer = filch_context_enter(&context, NULL);
  hook(pool->crew.user);
  if (!filch_context_leave(outer)) pthread_exit(NULL); /* in the child of a fork() */
}

void filch_crew_arrive(struct filch_worker *worker) {
  struct filch_crew *crew = &worker->lane.pool->crew;
  STORE(&worker->thread_id, filch_thread_id(), RELAXED);
  pthread_mutex_lock(&crew->name_lock);
  filch_thread_name(pthread_self(), crew->name, worker->number);
  pthread_mutex_unlock(&crew->name_lock);
  filch_thread_begin(NULL);
  filch_pool_announce(worker->lane.pool, FILCH_THREAD_STARTED);
 call_hook(worker->lane.pool, crew->thread_start);
}

/*
 * Untested order (size, hired): a retirement asks again under the lock, and the newest worker sees
 * any surplus.
 */
bool filch_crew_is_over_ceiling(const filch_pool *pool) {
  return LOAD(&pool->crew.size, SEQ_CST) > ceiling(pool, LOAD(&pool->spares.hired, SEQ_CST));
}

void filch_crew_count_out(filch_pool *pool) {
  struct filch_crew *crew = &pool->crew;
  /* A stand-in's place goes first, since the spares may still be needed. */
  bool is_stand_in = crew->spares_are_extra && filch_crew_is_over_ceiling(pool);
  STORE(&crew->size, LOAD(&crew->size, RELAXED) - 1, SEQ_CST);
  if (LOAD(&pool->spares.hired, RELAXED) && !is_stand_in) {
    FETCH_SUB(&pool->spares.hired, 1, SEQ_CST);
  }
  update_reserves(pool);
  if (LOAD(&pool->spares.hired, RELAXED) < filch_spares_wanted(pool) && crew->spares_are_extra) {
    filch_spares_note_failure(pool); /* it has left early */
  }
}

void filch_crew_vacate(struct filch_worker *worker) {
  filch_pool *pool = worker->lane.pool;
  filch_pool_announce(pool, FILCH_THREAD_LEAVING);
 call_hook(pool, pool->crew.thread_exit);
  filch_idle_count_out(pool);
  filch_thread_finish(LOAD(&pool->crew.is_permanent, RELAXED) ? NULL : pool);
  pthread_mutex_lock(&pool->lock);
  worker->number = 0;
  worker->next_vacant = pool->crew.vacant;
  pool->crew.vacant = worker;
  pthread_mutex_unlock(&pool->lock);
}

void filch_crew_destroy(filch_pool *pool) {
  struct filch_crew *crew = &pool->crew;
  while (crew->vacant) {
    struct filch_worker *worker = crew->vacant;
    crew->vacant = worker->next_vacant;
    free(worker);
  }
  pthread_mutex_destroy(&crew->name_lock);
}
