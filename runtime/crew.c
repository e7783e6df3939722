#include "runtime/crew.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/idle.h"
#include "runtime/os/memory.h"
#include "runtime/search.h"

/* How long a worker stays idle if it would keep the process alive, or has too low a priority. */
#define EARLY_LEAVE (100 * MILLISECONDS)

void filch_crew_init(struct filch_crew *crew, const char *name, size_t stack_size) {
  crew->stack_size = stack_size;
  pthread_mutex_init(&crew->name_lock, NULL);
  snprintf(crew->name, sizeof crew->name, "%s", name);
}

/*
 * Untested order (least, core, keep_alive_ns, lowered_at, spares_are_extra): a sleeper that
 * acquires a later one of these has the earlier ones, and the last never changes.
 */
void filch_crew_set_limits(filch_pool *pool, const struct filch_crew_limits *limits) {
  struct filch_crew *crew = &pool->crew;
  pthread_mutex_lock(&pool->lock);
  /* A sleeper sets its flag and then reads these. */
  if (limits->least < LOAD(&crew->least, RELAXED)) {
    STORE(&crew->lowered_at, filch_clock_now(), SEQ_CST);
  }
  STORE(&crew->least, limits->least, SEQ_CST);
  STORE(&crew->core, limits->core, SEQ_CST);
  STORE(&crew->most, limits->most, SEQ_CST);
  STORE(&crew->keep_alive_ns, limits->keep_alive_ns, SEQ_CST);
  STORE(&crew->spares_are_extra, limits->spares_are_extra, SEQ_CST);
  pthread_mutex_unlock(&pool->lock);
  filch_idle_wake_all(pool);
}

/* Leaves a worker without a thread at the head of the vacant list. */
static bool make_vacancy(filch_pool *pool) {
  if (pool->crew.vacant) return true;
  struct filch_worker *worker = filch_allocate_lines(sizeof *worker);
  if (!worker) return false;
  filch_lane_init(&worker->lane, pool, worker);
  worker->random = (uintptr_t)worker;
  if (!filch_roster_reserve(&pool->lanes) || !filch_roster_reserve(&pool->workers)) {
    free(worker);
    return false;
  }
  filch_roster_add(&pool->lanes, &worker->lane, &worker->lane.seat);
  filch_roster_add(&pool->workers, worker, &worker->seat);
  pool->crew.vacant = worker;
  return true;
}

/* Under the pool's lock. Against producers, who make work visible and then read the flag. */
static void set_debt(filch_pool *pool, unsigned owed) {
  if (owed && !pool->crew.owed) FETCH_OR(&pool->spares.watch, FILCH_WORKERS_OWED, SEQ_CST);
  if (!owed && pool->crew.owed) FETCH_SUB(&pool->spares.watch, FILCH_WORKERS_OWED, SEQ_CST);
  pool->crew.owed = owed;
}

/*
 * Untested order (watch): a producer has seen this value already, or else the leaver's last look
 * sees its work.
 */
static bool has_debt(const filch_pool *pool) {
  return LOAD(&pool->spares.watch, SEQ_CST) & FILCH_WORKERS_OWED; /* against set_debt */
}

static filch_status start_worker(filch_pool *pool, struct filch_job first) {
  struct filch_crew *crew = &pool->crew;
  if (!make_vacancy(pool)) return FILCH_NO_MEMORY;
  struct filch_worker *worker = crew->vacant;
  worker->handed = first;
  if (first.fn) filch_sampler_hand(worker);
  worker->number = crew->started + 1;
  unsigned size = FETCH_ADD(&crew->size, 1, SEQ_CST) + 1;
  FETCH_ADD(&pool->awake, 1, SEQ_CST);
  if (filch_thread_start(&worker->thread, crew->stack_size, &crew->traits, filch_worker_main,
                         worker)) {
    worker->number = 0;
    FETCH_SUB(&crew->size, 1, SEQ_CST);
    filch_idle_count_out(pool);
    return FILCH_NO_THREAD;
  }
  crew->vacant = worker->next_vacant;
  if (crew->owed) set_debt(pool, crew->owed - 1);
  crew->started++;
  crew->holds++;
  if (size > LOAD(&crew->largest, RELAXED)) STORE(&crew->largest, size, RELAXED);
  if (size == 1) filch_queue_reopen(&pool->queue);
  return FILCH_OK;
}

/* A closed pool takes no new task, but its workers may get help with those that are queued. */
static bool may_hire(const filch_pool *pool, struct filch_job first) {
  if (LOAD(&pool->crew.phase, RELAXED) == FILCH_PHASE_OPEN) return true;
  return !first.fn && LOAD(&pool->crew.size, RELAXED) > 0 &&
         filch_queue_discounted_size(&pool->queue) > 0;
}

/* Untested order (spares_are_extra): it never changes in a pool that has workers. */
static unsigned ceiling(const filch_pool *pool, unsigned spares) {
  return LOAD(&pool->crew.most, SEQ_CST) +
         (LOAD(&pool->crew.spares_are_extra, SEQ_CST) ? spares : 0);
}

static bool has_enough(const filch_pool *pool, enum filch_hire_below below) {
  unsigned size = LOAD(&pool->crew.size, RELAXED), spares = LOAD(&pool->spares.hired, RELAXED);
  switch (below) {
    case FILCH_HIRE_BELOW_ONE:
      return size >= 1;
    case FILCH_HIRE_BELOW_CORE:
      return size >= LOAD(&pool->crew.core, RELAXED);
    case FILCH_HIRE_BELOW_MOST:
      return size >= ceiling(pool, spares);
    default:
      return spares >= filch_spares_wanted(&pool->spares) || size >= ceiling(pool, spares + 1);
  }
}

filch_status filch_crew_hire(filch_pool *pool, enum filch_hire_below below,
                             struct filch_job first) {
  if (filch_pool_is_inherited(pool)) return FILCH_INHERITED;
  pthread_mutex_lock(&pool->lock);
  bool is_spare = below == FILCH_HIRE_SPARE;
  filch_status status = !may_hire(pool, first)    ? FILCH_SHUT_DOWN
                        : has_enough(pool, below) ? FILCH_REJECTED
                                                  : FILCH_OK;
  if (!status) {
    if (is_spare) FETCH_ADD(&pool->spares.hired, 1, SEQ_CST);
    status = start_worker(pool, first);
    if (is_spare && status) FETCH_SUB(&pool->spares.hired, 1, SEQ_CST);
  } else if (below == FILCH_HIRE_BELOW_CORE) {
    set_debt(pool, 0); /* the pool has shrunk or closed since */
  }
  pthread_mutex_unlock(&pool->lock);
  return status;
}

filch_status filch_crew_hire_core(filch_pool *pool) {
  filch_status status;
  do {
    status = filch_crew_hire(pool, FILCH_HIRE_BELOW_CORE, (struct filch_job){0});
  } while (status == FILCH_OK);
  return status == FILCH_REJECTED ? FILCH_OK : status;
}

void filch_crew_rehire(filch_pool *pool) {
  if (filch_crew_is_below_core(pool) && filch_pool_is_common(pool)) filch_crew_hire_core(pool);
  if (has_debt(pool)) filch_spares_top_up(pool);
  filch_spares_retry(pool);
  while (has_debt(pool) && !filch_crew_hire(pool, FILCH_HIRE_BELOW_CORE, (struct filch_job){0})) {
  }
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

static void announce(filch_pool *pool, enum filch_pool_event event) {
  struct filch_front *front = filch_pool_front(pool);
  if (front) front->announce(front, event);
}

void filch_crew_arrive(struct filch_worker *worker) {
  struct filch_crew *crew = &worker->lane.pool->crew;
  STORE(&worker->thread_id, gettid(), RELAXED);
  pthread_mutex_lock(&crew->name_lock);
  filch_thread_name(pthread_self(), crew->name, worker->number);
  pthread_mutex_unlock(&crew->name_lock);
  filch_thread_begin(NULL);
  announce(worker->lane.pool, FILCH_THREAD_STARTED);
}

/*
 * Untested order (size, hired): a retirement asks again under the lock, and the newest worker sees
 * any surplus.
 */
static bool is_over_ceiling(const filch_pool *pool) {
  return LOAD(&pool->crew.size, SEQ_CST) > ceiling(pool, LOAD(&pool->spares.hired, SEQ_CST));
}

/* Untested order (size, least, lowered_at, keep_alive_ns): is_over_ceiling has acquired them. */
static int64_t usual_retirement_time(const filch_pool *pool, int64_t idle_since) {
  const struct filch_crew *crew = &pool->crew;
  if (is_over_ceiling(pool)) return 0;
  int64_t as_spare = filch_spares_retirement_time(&pool->spares);
  if (idle_since == FILCH_FOREVER) return as_spare;
  if (LOAD(&crew->phase, SEQ_CST) != FILCH_PHASE_OPEN) return 0;
  unsigned standing_in = filch_spares_wanted(&pool->spares);
  if (LOAD(&crew->size, SEQ_CST) <= LOAD(&crew->least, SEQ_CST) + standing_in) return as_spare;
  int64_t lowered_at = LOAD(&crew->lowered_at, SEQ_CST);
  if (idle_since < lowered_at) idle_since = lowered_at;
  int64_t as_idle = filch_clock_add(idle_since, LOAD(&crew->keep_alive_ns, SEQ_CST));
  return as_idle < as_spare ? as_idle : as_spare;
}

int64_t filch_crew_retirement_time(const filch_pool *pool, int64_t idle_since) {
  int64_t usual = usual_retirement_time(pool, idle_since);
  if (!filch_process_is_unattended() && !filch_thread_is_demoted()) return usual;
  int64_t early = filch_clock_add(idle_since, EARLY_LEAVE);
  return early < usual ? early : usual;
}

bool filch_crew_retire(filch_pool *pool, int64_t idle_since) {
  struct filch_crew *crew = &pool->crew;
  int64_t now = filch_clock_now();
  if (filch_crew_retirement_time(pool, idle_since) > now) return false;
  pthread_mutex_lock(&pool->lock);
  unsigned size = LOAD(&crew->size, RELAXED);
  bool retires = filch_crew_retirement_time(pool, idle_since) <= now;
  bool is_surplus = size > 1 && filch_crew_retirement_time(pool, FILCH_FOREVER) <= now;
  if (retires && !is_surplus) {
    RACE_POINT("crew retire");
    retires =
        size == 1 ? filch_queue_close_if_empty(&pool->queue) : filch_queue_size(&pool->queue) == 0;
  }
  bool is_owed = retires &&
                 size <= LOAD(&crew->least, RELAXED) + filch_spares_wanted(&pool->spares) &&
                 usual_retirement_time(pool, idle_since) > now;
  if (retires) {
    STORE(&crew->size, size - 1, SEQ_CST);
    if (is_owed) set_debt(pool, crew->owed + 1);
    if (LOAD(&pool->spares.hired, RELAXED)) FETCH_SUB(&pool->spares.hired, 1, SEQ_CST);
  }
  pthread_mutex_unlock(&pool->lock);
  if (retires) filch_gate_open(&pool->room);
  /* Whoever forked a moment ago saw neither a sleeper nor a debt. */
  if (is_owed && filch_search_sees_work(pool, NULL)) filch_crew_rehire(pool);
  return retires;
}

/* Unlocks the pool, and ends it if it is closed and nothing holds it. */
static void unlock_and_try_to_end(filch_pool *pool) {
  struct filch_crew *crew = &pool->crew;
  bool ends = LOAD(&crew->phase, RELAXED) == FILCH_PHASE_CLOSED && crew->holds == 0;
  if (ends) STORE(&crew->phase, FILCH_PHASE_ENDING, RELAXED);
  pthread_mutex_unlock(&pool->lock);
  if (!ends) return;
  announce(pool, FILCH_POOL_ENDING);
  /* The pool may be freed once the phase is seen, but not while its lock is held. */
  pthread_mutex_lock(&pool->lock);
  STORE(&crew->phase, FILCH_PHASE_ENDED, SEQ_CST);
  filch_gate_open(&crew->ended);
  pthread_mutex_unlock(&pool->lock);
}

void filch_crew_hold(filch_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  pool->crew.holds++;
  pthread_mutex_unlock(&pool->lock);
}

void filch_crew_let_go(filch_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  pool->crew.holds--;
  unlock_and_try_to_end(pool);
}

void filch_crew_depart(struct filch_worker *worker) {
  filch_pool *pool = worker->lane.pool;
  struct filch_crew *crew = &pool->crew;
  announce(pool, FILCH_THREAD_LEAVING);
  filch_idle_count_out(pool);

  pthread_mutex_lock(&pool->lock);
  worker->number = 0;
  worker->next_vacant = crew->vacant;
  crew->vacant = worker;
  crew->holds--;
  /* In an unattended process, this thread may be the one to run the exit handlers. */
  bool is_chained = !LOAD(&crew->is_permanent, RELAXED) && !filch_process_is_unattended();
  bool has_predecessor = crew->has_departed;
  pthread_t predecessor = crew->departed;
  crew->has_departed = is_chained;
  crew->departed = pthread_self();
  if (!is_chained) filch_thread_disown();
  unlock_and_try_to_end(pool);
  if (has_predecessor) pthread_join(predecessor, NULL);
}

void filch_crew_close(filch_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  filch_queue_close(&pool->queue);
  uint32_t open = FILCH_PHASE_OPEN;
  CAS(&pool->crew.phase, &open, FILCH_PHASE_CLOSED, SEQ_CST, RELAXED); /* against sleepers' flags */
  filch_idle_wake_all(pool);
  unlock_and_try_to_end(pool);
}

void filch_crew_await_end(filch_pool *pool) {
  struct filch_crew *crew = &pool->crew;
  for (;;) {
    uint32_t ticket = filch_gate_ticket(&crew->ended);
    if (LOAD(&crew->phase, SEQ_CST) == FILCH_PHASE_ENDED) break;
    filch_gate_wait(&crew->ended, ticket, FILCH_FOREVER);
  }
  pthread_mutex_lock(&pool->lock); /* whoever ended it has let go */
  bool has_departed = crew->has_departed;
  crew->has_departed = false;
  pthread_mutex_unlock(&pool->lock);
  if (has_departed) filch_thread_join(crew->departed);
}

void filch_crew_detach(filch_pool *pool) {
  if (pthread_mutex_trylock(&pool->lock) != 0) return;
  if (pool->crew.has_departed) pthread_detach(pool->crew.departed);
  pool->crew.has_departed = false;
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
