/*
 * Producers wake nobody while there is a searcher, so a searcher only looks. It gives up the role
 * before it takes or steals, and a thread that is suspended in either keeps no other asleep.
 */
#include "runtime/scheduler/search.h"

#include "runtime/fork/steal.h"
#include "runtime/group/group.h"
#include "runtime/pool/external.h"
#include "runtime/rcu/rcu.h"
#include "runtime/sources/offers.h"

/* A probe may miss work, since the last searcher to give up looks everywhere. */
#define LANES_PER_PROBE 4

static size_t next_random(struct filch_worker *worker) {
  worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(worker->random >> 33);
}

static bool steal_spawned(struct filch_worker *worker, struct filch_lane *victim,
                          struct filch_job *job) {
  if (filch_deque_is_empty(&victim->spawns)) return false;
  filch_rcu_enter();
  bool stole = filch_deque_steal(&victim->spawns, job);
  filch_rcu_leave();
  if (stole) COUNT(&worker->steals);
  return stole;
}

bool filch_take_others_spawned(struct filch_worker *worker, struct filch_work *work) {
  struct filch_roster *lanes = &worker->lane.pool->lanes;
  if (!filch_roster_any_flagged(lanes)) return false;
  struct filch_roster_walk walk = filch_roster_walk(lanes, next_random(worker));
  struct filch_lane *victim = filch_roster_next(&walk);
  if (victim == &worker->lane) victim = filch_roster_next(&walk);
  work->kind = FILCH_WORK_SPAWNED;
  return victim && steal_spawned(worker, victim, &work->job);
}

static bool is_worth_sharing(struct filch_lane *victim, struct filch_spin *spin) {
  if (victim->worker || spin->style == FILCH_SPIN_NEVER) return true;
  enum filch_job_age age = filch_guest_job_age(victim, spin->now);
  /* While small jobs keep coming, stay up: a sleep would cost their caller a wake-up each time. */
  if (age == FILCH_JOB_NEW) spin->start = spin->now;
  return age == FILCH_JOB_RIPE;
}

static bool probe_lanes(struct filch_worker *worker, struct filch_spin *spin, bool saw_work,
                        struct filch_work *work) {
  struct filch_lane *own = &worker->lane;
  if (!filch_roster_any_flagged(&own->pool->lanes)) return false;
  struct filch_roster_walk walk = filch_roster_walk(&own->pool->lanes, next_random(worker));
  bool insist = saw_work || filch_spin_elapsed(spin) >= FILCH_STEAL_PATIENCE;
  size_t left = saw_work ? SIZE_MAX : LANES_PER_PROBE;
  for (struct filch_lane *victim; left-- > 0 && (victim = filch_roster_next(&walk));) {
    if (!is_worth_sharing(victim, spin) || !filch_steal_looks_possible(victim, insist)) continue;
    filch_idle_end_search(own->pool, FILCH_SIGHTED_OTHER);
    work->kind = FILCH_WORK_SPAWNED;
    if (steal_spawned(worker, victim, &work->job)) return true;
    work->kind = FILCH_WORK_FORK;
    if (filch_steal_fork(own, victim, NULL, insist, &work->job)) return true;
    filch_idle_begin_search(own->pool);
  }
  return false;
}

static bool take_shared_work(struct filch_worker *worker, struct filch_work *work) {
  filch_pool *pool = worker->lane.pool;
  if (filch_offer_is_open(pool)) {
    filch_idle_end_search(pool, FILCH_SIGHTED_OFFER);
    if (filch_take_offer(worker, work)) return true;
    filch_idle_begin_search(pool);
  }
  if (filch_queue_glimpse(&pool->queue, &worker->reader)) {
    filch_idle_end_search(pool, FILCH_SIGHTED_TASK);
    if (filch_take_outside(worker, work)) return true;
    filch_idle_begin_search(pool);
  }
  if (filch_pool_has_pieces(pool)) {
    filch_idle_end_search(pool, FILCH_SIGHTED_PIECE);
    if (filch_worker_take_piece(worker, work)) return true;
    filch_idle_begin_search(pool);
  }
  return false;
}

bool filch_search(struct filch_worker *worker, bool may_spin, bool saw_work,
                  struct filch_work *work) {
  filch_pool *pool = worker->lane.pool;
  struct filch_spin spin = filch_spin_begin(filch_idle_spin_style(pool));
  if (filch_idle_is_wanted_asleep(pool)) may_spin = false;
  filch_offer_expect_another(worker, &spin);
  do {
    if (take_shared_work(worker, work)) return true;
    if (filch_spin_may_probe(&spin) && probe_lanes(worker, &spin, saw_work, work)) return true;
  } while (may_spin && filch_spin_again(&spin));
  return false;
}

bool filch_search_sees_shared_pieces(filch_pool *pool, enum filch_sighting besides) {
  return (besides != FILCH_SIGHTED_OFFER && filch_offer_is_open(pool)) ||
         filch_queue_size(&pool->pieces) > (besides == FILCH_SIGHTED_PIECE) ||
         LOAD(&pool->group_records.overflow, SEQ_CST);
}

bool filch_search_glimpses_pieces(filch_pool *pool) {
  if (filch_search_sees_shared_pieces(pool, FILCH_SIGHTED_OTHER)) return true;
  struct filch_roster_walk walk = filch_roster_walk(&pool->lanes, 0);
  for (struct filch_lane *lane; (lane = filch_roster_next(&walk));) {
    if (filch_lane_holds_work(lane)) return true;
  }
  return false;
}

bool filch_search_sees_pieces(filch_pool *pool, const struct filch_lane *own) {
  if (filch_search_sees_shared_pieces(pool, FILCH_SIGHTED_OTHER)) return true;
  filch_guests_withdraw(pool);
  filch_ask_lanes(pool, FILCH_EVERYONE, own);
  return filch_search_glimpses_pieces(pool);
}

bool filch_search_sees_work(filch_pool *pool, const struct filch_lane *own) {
  return filch_queue_size(&pool->queue) > 0 || filch_search_sees_pieces(pool, own);
}
