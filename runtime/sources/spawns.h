/* The tasks that a worker spawns into its own pool. Anyone takes them oldest first. */
#ifndef FILCH_RUNTIME_SOURCES_SPAWNS_H
#define FILCH_RUNTIME_SOURCES_SPAWNS_H

#include "runtime/pool/supply.h"
#include "runtime/rcu/rcu.h"
#include "runtime/sources/source.h"

/* A worker that never runs dry still visits others this often, since one of them may be blocked. */
#define FILCH_TURNS_PER_VISIT 64

/* False if there is no memory. */
static inline bool filch_spawns_push(struct filch_worker *worker, struct filch_job job) {
  if (!filch_deque_push(&worker->slot.spawns, job)) return false;
  filch_slot_advertise(&worker->slot);
  filch_supply(worker->slot.pool, FILCH_DEMAND_PIECE);
  return true;
}

static inline bool filch_spawns_in(struct filch_slot *slot) {
  return !filch_deque_is_empty(&slot->spawns);
}

static inline bool filch_spawns_take_own(struct filch_worker *worker, struct filch_work *work) {
  work->kind = FILCH_WORK_SPAWNED;
  return filch_spawns_in(&worker->slot) && filch_deque_steal(&worker->slot.spawns, &work->job);
}

static inline bool filch_spawns_probe(struct filch_search *search) {
  return filch_spawns_in(search->victim);
}

static inline bool filch_spawns_steal(struct filch_search *search, struct filch_work *work) {
  work->kind = FILCH_WORK_SPAWNED;
  filch_rcu_enter();
  bool stole = filch_deque_steal(&search->victim->spawns, &work->job);
  filch_rcu_leave();
  if (stole) COUNT(&search->worker->slot.steals);
  return stole;
}

static inline bool filch_spawns_next(struct filch_worker *worker, struct filch_work *work) {
  if (UNLIKELY(++worker->turns % FILCH_TURNS_PER_VISIT == 0) &&
      filch_estimate_in_slots(worker->slot.pool)) {
    struct filch_bitmap_walk walk = filch_walk_slots(worker);
    struct filch_slot *victim = filch_bitmap_next(&walk);
    if (victim == &worker->slot) victim = filch_bitmap_next(&walk);
    struct filch_search visit = {.worker = worker, .victim = victim};
    if (victim && filch_spawns_in(victim) && filch_spawns_steal(&visit, work)) return true;
  }
  return filch_spawns_take_own(worker, work);
}

static inline bool filch_spawns_confirm(filch_pool *pool, enum filch_look look) {
  (void)look;
  return filch_any_slot(pool, filch_spawns_in);
}

static const struct filch_source filch_spawn_source = {.demand = FILCH_DEMAND_PIECE,
                                                       .probe = filch_spawns_probe,
                                                       .take = filch_spawns_steal,
                                                       .next = filch_spawns_next,
                                                       .estimate = filch_estimate_in_slots,
                                                       .confirm = filch_spawns_confirm};

#endif
