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

static inline bool filch_sources_have_work(filch_pool *pool, enum filch_demand demand,
                                           enum filch_look look) {
#define OR_HAS_WORK(source)                                \
  || (filch_source_may_have(&(source), pool, demand, 0) && \
      (!(source).confirm || (source).confirm(pool, look)))
  return false FILCH_SOURCES(OR_HAS_WORK);
}

static inline void filch_sources_leave(struct filch_worker *worker) {
#define LEAVE(source) \
  if ((source).leave) (source).leave(worker);
  FILCH_SOURCES(LEAVE)
}

#endif
