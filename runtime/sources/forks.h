/* Other threads' forks. */
#ifndef FILCH_RUNTIME_SOURCES_FORKS_H
#define FILCH_RUNTIME_SOURCES_FORKS_H

#include "runtime/fork/steal.h"
#include "runtime/pool/external.h"
#include "runtime/sources/source.h"

static inline bool filch_forks_may_force(const struct filch_search *search) {
  return search->saw_work || filch_spin_elapsed(&search->spin) >= FILCH_STEAL_PATIENCE;
}

static inline bool filch_forks_look_good(struct filch_search *search) {
  struct filch_spin *spin = &search->spin;
  if (!search->victim->worker && spin->style != FILCH_SPIN_NEVER) {
    enum filch_job_age age = filch_external_job_age(search->victim, spin->now);
    /* While small jobs keep coming, stay up: a sleep would cost their caller a wake-up each time.
     */
    if (age == FILCH_JOB_NEW) spin->start = spin->now;
    if (age != FILCH_JOB_RIPE) return false;
  }
  return filch_steal_looks_possible(search->victim, filch_forks_may_force(search));
}

static inline bool filch_forks_spot(struct filch_search *search) {
  return filch_pick_victim(search, filch_forks_look_good);
}

static inline bool filch_forks_take(struct filch_search *search, struct filch_work *work) {
  work->kind = FILCH_WORK_FORK;
  return filch_steal_fork(&search->worker->slot, search->victim, NULL,
                          filch_forks_may_force(search), &work->job);
}

static inline bool filch_forks_confirm(filch_pool *pool, enum filch_look look) {
  if (look != FILCH_LOOK_GLANCE) {
    filch_externals_withdraw(pool);
    filch_request_steals(&pool->arena, FILCH_EVERYONE, filch_slot_held_in(pool));
  }
  return filch_any_slot(pool, filch_slot_holds_forks);
}

static const struct filch_source filch_fork_source = {.demand = FILCH_DEMAND_PIECE,
                                                      .spot = filch_forks_spot,
                                                      .take = filch_forks_take,
                                                      .estimate = filch_estimate_in_slots,
                                                      .confirm = filch_forks_confirm};

#endif
