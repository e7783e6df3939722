/* Other threads' forks. */
#ifndef FILCH_RUNTIME_SOURCES_FORKS_H
#define FILCH_RUNTIME_SOURCES_FORKS_H

#include "runtime/fork/steal.h"
#include "runtime/pool/external.h"
#include "runtime/sources/source.h"

/* Thieves leave an external thread's job alone for this long: sharing a shorter one is a loss. */
#define FILCH_RIPE_AGE (5 * MICROSECONDS)

static inline bool filch_forks_may_force(const struct filch_search *search) {
  return search->saw_work || filch_spin_elapsed(&search->spin) >= FILCH_STEAL_PATIENCE;
}

static inline bool filch_forks_probe(struct filch_search *search) {
  struct filch_slot *victim = search->victim;
  struct filch_spin *spin = &search->spin;
  if (!victim->worker && spin->limit > 0) {
    int64_t seen_at = LOAD(&victim->job_seen_at, RELAXED);
    if (!seen_at) {
      STORE(&victim->job_seen_at, spin->now, RELAXED);
      /* Spin on while small jobs keep coming, or each would cost its caller a wake-up. */
      spin->start = spin->now;
    }
    if (!seen_at || spin->now - seen_at < FILCH_RIPE_AGE) return false;
  }
  return filch_steal_looks_possible(victim, filch_forks_may_force(search));
}

static inline bool filch_forks_take(struct filch_search *search, struct filch_work *work) {
  work->kind = FILCH_WORK_FORK;
  return filch_steal_fork(&search->worker->slot, search->victim, NULL,
                          filch_forks_may_force(search), &work->job);
}

/* A private fork has no fence, so a last look must first send every owner a steal request. */
static inline bool filch_forks_confirm(filch_pool *pool, enum filch_look look) {
  if (look != FILCH_LOOK_GLANCE) {
    filch_externals_withdraw(pool);
    filch_request_steals(&pool->arena, FILCH_EVERYONE, filch_slot_held_in(pool));
  }
  return filch_any_slot(pool, filch_slot_holds_forks);
}

static const struct filch_source filch_fork_source = {.demand = FILCH_DEMAND_PIECE,
                                                      .probe = filch_forks_probe,
                                                      .take = filch_forks_take,
                                                      .estimate = filch_estimate_in_slots,
                                                      .confirm = filch_forks_confirm};

#endif
