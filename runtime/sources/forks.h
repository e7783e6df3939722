/* Other threads' forks. */
#ifndef FILCH_RUNTIME_SOURCES_FORKS_H
#define FILCH_RUNTIME_SOURCES_FORKS_H

#include "runtime/fork/steal.h"
#include "runtime/pool/external.h"
#include "runtime/sources/source.h"

static inline bool filch_forks_insist(const struct filch_search *search) {
  return search->saw_work || filch_spin_elapsed(&search->spin) >= FILCH_STEAL_PATIENCE;
}

static inline bool filch_forks_look_good(struct filch_search *search) {
  struct filch_spin *spin = &search->spin;
  if (!search->victim->worker && spin->style != FILCH_SPIN_NEVER) {
    enum filch_job_age age = filch_guest_job_age(search->victim, spin->now);
    /* While small jobs keep coming, stay up: a sleep would cost their caller a wake-up each time.
     */
    if (age == FILCH_JOB_NEW) spin->start = spin->now;
    if (age != FILCH_JOB_RIPE) return false;
  }
  return filch_steal_looks_possible(search->victim, filch_forks_insist(search));
}

static inline bool filch_forks_spot(struct filch_search *search) {
  return filch_pick_victim(search, filch_forks_look_good);
}

static inline bool filch_forks_take(struct filch_search *search, struct filch_work *work) {
  work->kind = FILCH_WORK_FORK;
  return filch_steal_fork(&search->worker->lane, search->victim, NULL, filch_forks_insist(search),
                          &work->job);
}

static inline bool filch_forks_confirm(filch_pool *pool, enum filch_look look) {
  if (look != FILCH_LOOK_GLANCE) {
    filch_guests_withdraw(pool);
    filch_ask_lanes(&pool->arena, FILCH_EVERYONE, filch_lane_held_in(pool));
  }
  return filch_any_lane(pool, filch_lane_holds_forks);
}

static const struct filch_source filch_fork_source = {.demand = FILCH_DEMAND_PIECE,
                                                      .spot = filch_forks_spot,
                                                      .take = filch_forks_take,
                                                      .estimate = filch_estimate_in_lanes,
                                                      .confirm = filch_forks_confirm};

#endif
