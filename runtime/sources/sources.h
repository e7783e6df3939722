/* The one list of sources, and the questions that are asked of them all. */
#ifndef FILCH_RUNTIME_SOURCES_SOURCES_H
#define FILCH_RUNTIME_SOURCES_SOURCES_H

#include "runtime/sources/forks.h"
#include "runtime/sources/hand_off.h"
#include "runtime/sources/injector.h"
#include "runtime/sources/offers.h"
#include "runtime/sources/posted.h"
#include "runtime/sources/spawns.h"

/* In the order in which a worker tries them. A macro, so that the calls to them are inlined. */
#define FILCH_SOURCES(X)   \
  X(filch_hand_off_source) \
  X(filch_offer_source)    \
  X(filch_injector_source) X(filch_posted_source) X(filch_spawn_source) X(filch_fork_source)

bool filch_sources_have_work(filch_pool *pool, enum filch_demand demand, enum filch_look look);

static inline bool filch_sources_have_any(filch_pool *pool, enum filch_look look) {
  return filch_sources_have_work(pool, FILCH_DEMAND_TASK, look) ||
         filch_sources_have_work(pool, FILCH_DEMAND_PIECE, look);
}

static inline __attribute__((always_inline)) bool filch_source_may_have(
    const struct filch_source *source, const filch_pool *pool, enum filch_demand demand,
    size_t besides) {
  return source->demand == demand && source->estimate && source->estimate(pool) > besides;
}

/* By the estimates alone, and besides one item of `spotted`. */
static inline bool filch_sources_may_have_more(const filch_pool *pool, enum filch_demand demand,
                                               const struct filch_source *spotted) {
#define OR_MAY_HAVE_MORE(source) \
  || filch_source_may_have(&(source), pool, demand, spotted == &(source))
  return false FILCH_SOURCES(OR_MAY_HAVE_MORE);
}

void filch_sources_leave(struct filch_worker *worker);

#endif
