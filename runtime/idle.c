/* All accesses to `searching`, `awake` and the flags are sequentially consistent; see README.md. */
#include "runtime/idle.h"

#include "runtime/guest.h"
#include "runtime/parallel/group.h"
#include "runtime/pool/wait.h"
#include "runtime/search.h"

/* How long the memory of a burst is kept for the next one. */
#define TIDY_DELAY (50 * MILLISECONDS)

/*
 * The caller has counted the sleeper as searching. The earliest goes first, so the rest
 * time out.
 */
static bool wake_earliest(filch_pool *pool) {
  struct filch_worker *sleeper = filch_roster_unflag_first(&pool->workers);
  if (sleeper) filch_unpark(&sleeper->parker);
  return sleeper != NULL;
}

bool filch_idle_wake_one(filch_pool *pool) {
  /* After a wake that fails, a worker may have gone to sleep trusting the count. */
  while (filch_roster_any_flagged(&pool->workers)) {
    unsigned none = 0;
    if (!CAS(&pool->searching, &none, 1, SEQ_CST, SEQ_CST) || wake_earliest(pool)) return true;
    if (FETCH_SUB(&pool->searching, 1, SEQ_CST) > 1) return true;
  }
  return false;
}

bool filch_idle_hand_off(filch_pool *pool, struct filch_job job) {
  struct filch_worker *sleeper = filch_roster_unflag_first(&pool->workers);
  if (!sleeper) return false;
  FETCH_ADD(&pool->searching, 1, SEQ_CST);
  sleeper->handed = job;
  filch_sampler_hand(sleeper);
  filch_unpark(&sleeper->parker);
  return true;
}

void filch_idle_wake_all(filch_pool *pool) {
  struct filch_roster_walk walk = filch_roster_walk(&pool->workers, 0);
  for (struct filch_worker *sleeper; (sleeper = filch_roster_next(&walk));) {
    if (!filch_roster_unflag(sleeper->seat)) continue;
    FETCH_ADD(&pool->searching, 1, SEQ_CST);
    filch_unpark(&sleeper->parker);
  }
}

enum filch_spin_style filch_idle_spin_style(const filch_pool *pool) {
  if (pool->cpus == 1) return FILCH_SPIN_NEVER;
  /* One CPU is left for whoever feeds the pool. */
  return LOAD(&pool->awake, RELAXED) >= pool->cpus ? FILCH_SPIN_YIELDING : FILCH_SPIN_PAUSING;
}

bool filch_idle_begin_search(filch_pool *pool) {
  return FETCH_ADD(&pool->searching, 1, SEQ_CST) * 2 < pool->cpus;
}

/* While the pool is being made or destroyed, only a worker that is awake can make work. */
static bool only_delays_quiet(const filch_pool *pool) {
  return LOAD(&pool->quiet_is_awaited, RELAXED) &&
         LOAD(&pool->awake, RELAXED) <= LOAD(&pool->searching, RELAXED);
}

bool filch_idle_is_wanted_asleep(const filch_pool *pool) {
  if (only_delays_quiet(pool)) return true;
  bool is_closed = LOAD(&pool->crew.phase, RELAXED) != FILCH_PHASE_OPEN;
  return (is_closed || LOAD(&pool->hands_off, RELAXED)) && !filch_roster_any_flagged(&pool->lanes);
}

void filch_idle_end_search(filch_pool *pool, enum filch_sighting sighting) {
  /* Producers woke nobody while it searched, so if they may have left more, pass the role on. */
  if (FETCH_SUB(&pool->searching, 1, SEQ_CST) > 1 ||
      !filch_supply_has_reserves(pool, FILCH_DEMAND_PIECE)) {
    return;
  }
  if (filch_queue_size(&pool->queue) > (sighting == FILCH_SIGHTED_TASK)) {
    filch_supply(pool, FILCH_DEMAND_TASK);
  }
  if (filch_search_sees_shared_pieces(pool, sighting) || filch_roster_any_flagged(&pool->lanes)) {
    filch_supply(pool, FILCH_DEMAND_PIECE);
  }
}

void filch_idle_tidy_now(filch_pool *pool) {
  if (!EXCHANGE(&pool->is_untidy, false, SEQ_CST)) return;
  filch_guests_shrink(pool);
  filch_groups_shrink(pool);
}

void filch_idle_request_tidy(filch_pool *pool) {
  if (LOAD(&pool->is_untidy, SEQ_CST)) return;
  STORE(&pool->is_untidy, true, SEQ_CST);
  /* The last worker to leave lowers the size and then tidies. */
  if (LOAD(&pool->crew.size, SEQ_CST) == 0) {
    filch_idle_tidy_now(pool);
  } else if (!LOAD(&pool->searching, SEQ_CST)) {
    filch_idle_wake_one(pool);
  }
}

/* Gives back the memory of a burst if that is due. Returns when it will be, if it is not. */
static int64_t tidy(struct filch_worker *worker) {
  filch_pool *pool = worker->lane.pool;
  bool untidy = LOAD(&pool->is_untidy, SEQ_CST) || filch_lane_is_oversized(&worker->lane) ||
                filch_queue_is_oversized(&pool->queue) || filch_queue_is_oversized(&pool->pieces);
  if (untidy) {
    int64_t now = filch_clock_now();
    if (!worker->tidy_at) worker->tidy_at = now + TIDY_DELAY;
    if (now < worker->tidy_at) return worker->tidy_at;
    filch_idle_tidy_now(pool);
    filch_lane_shrink(&worker->lane);
    filch_queue_shrink(&pool->queue);
    filch_queue_shrink(&pool->pieces);
  }
  worker->tidy_at = 0;
  return FILCH_FOREVER;
}

void filch_idle_count_out(filch_pool *pool) {
  if (FETCH_SUB(&pool->awake, 1, SEQ_CST) == 1 && LOAD(&pool->quiet_is_awaited, SEQ_CST)) {
    filch_gate_open(&pool->quiet);
  }
}

/* A worker is counted before it takes a task, so this looks at the queues first. */
static bool is_quiet(void *context) {
  filch_pool *pool = context;
  bool has_pieces =
      filch_search_sees_shared_pieces(pool, FILCH_SIGHTED_OFFER) && LOAD(&pool->crew.size, SEQ_CST);
  return filch_queue_size(&pool->queue) == 0 && !has_pieces && !LOAD(&pool->awake, SEQ_CST);
}

void filch_idle_await_quiet(filch_pool *pool) {
  STORE(&pool->quiet_is_awaited, true, SEQ_CST);
  filch_wait_until(is_quiet, pool, &pool->quiet);
  STORE(&pool->quiet_is_awaited, false, RELAXED);
}

/* Where workers skip their search to be ready for a hand-off, they spin here instead. */
static void spin_for_hand_off(struct filch_worker *worker) {
  struct filch_spin spin = filch_spin_begin(filch_idle_spin_style(worker->lane.pool));
  while (!filch_parker_has_permit(&worker->parker) && filch_spin_again(&spin)) {
  }
}

/* False if it was not woken before it was due to retire. */
static bool park(struct filch_worker *worker, int64_t idle_since) {
  filch_pool *pool = worker->lane.pool;
  filch_worker_release_readers(worker);
  if (LOAD(&pool->hands_off, RELAXED)) spin_for_hand_off(worker);
  COUNT(&worker->sleeps);
  filch_idle_count_out(pool);
  bool woken = false;
  for (bool is_due = false; !woken && !is_due;) {
    int64_t tidy_at = tidy(worker);
    int64_t retire_at = filch_crew_retirement_time(pool, idle_since);
    is_due = retire_at <= tidy_at;
    woken = filch_park(&worker->parker, is_due ? retire_at : tidy_at);
  }
  FETCH_ADD(&pool->awake, 1, SEQ_CST);
  return woken;
}

enum filch_waking filch_idle_sleep(struct filch_worker *worker, int64_t idle_since) {
  filch_pool *pool = worker->lane.pool;
  filch_roster_flag(worker->seat);
  filch_gate_open(&pool->room);
  RACE_POINT("idle flagged");
  bool was_last = FETCH_SUB(&pool->searching, 1, SEQ_CST) == 1;
  bool saw_work = was_last && filch_search_sees_work(pool, &worker->lane);
  RACE_POINT("idle looked");
  if (!saw_work && park(worker, idle_since)) return FILCH_WAKING_WOKEN;
  /* No task can be taken until the compaction ends, and that may need this CPU. */
  if (saw_work && filch_queue_is_being_compacted(&pool->queue)) filch_nap();

  if (!filch_roster_unflag(worker->seat)) {
    filch_park(&worker->parker, FILCH_FOREVER); /* whoever cleared the flag is about to wake it */
    return saw_work ? FILCH_WAKING_SAW_WORK : FILCH_WAKING_WOKEN;
  }
  if (!saw_work && filch_crew_retire(pool, idle_since)) return FILCH_WAKING_RETIRED;
  FETCH_ADD(&pool->searching, 1, SEQ_CST);
  return saw_work ? FILCH_WAKING_SAW_WORK : FILCH_WAKING_WOKEN;
}
