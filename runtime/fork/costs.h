/* What an iteration of each loop cost the last time that a slot's holder timed it. */
#ifndef FILCH_RUNTIME_FORK_COSTS_H
#define FILCH_RUNTIME_FORK_COSTS_H

#include "deque/atomics/atomics.h"

#define FILCH_COST_SETS 8
#define FILCH_COST_WAYS 4

struct filch_cost {
  uintptr_t site; /* the address of the user's function */
  float nanoseconds;
  uint32_t trust; /* how many more runs may go untimed */
};

/* A set-associative cache, empty when zeroed. It only guides: any answer gives a correct loop. */
struct filch_costs {
  alignas(CACHE_LINE) struct filch_cost sets[FILCH_COST_SETS][FILCH_COST_WAYS];
  float sharing_cost; /* nanoseconds that sharing a short loop has lately cost its caller */
};

static inline struct filch_cost *filch_costs_set(struct filch_costs *costs, uintptr_t site) {
  return costs->sets[(site >> 4 ^ site >> 7) % FILCH_COST_SETS];
}

/* NULL for an unknown site. The next record may move the entry. */
static inline struct filch_cost *filch_costs_find(struct filch_costs *costs, uintptr_t site) {
  struct filch_cost *set = filch_costs_set(costs, site);
  for (int way = 0; way < FILCH_COST_WAYS; way++) {
    if (set[way].site == site) return &set[way];
  }
  return NULL;
}

static inline void filch_costs_record(struct filch_costs *costs, struct filch_cost cost) {
  struct filch_cost *entry = filch_costs_find(costs, cost.site);
  if (!entry) {
    entry = filch_costs_set(costs, cost.site);
    for (int way = FILCH_COST_WAYS - 1; way > 0; way--) entry[way] = entry[way - 1];
  }
  *entry = cost;
}

#endif
