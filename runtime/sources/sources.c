#include "runtime/sources/sources.h"

#define ADDRESS_OF(source) &(source),
static const struct filch_source *const sources[] = {FILCH_SOURCES(ADDRESS_OF) NULL};

bool filch_sources_have_work(filch_pool *pool, enum filch_demand demand, enum filch_look look) {
  for (const struct filch_source *const *each = sources; *each; each++) {
    if (filch_source_may_have(*each, pool, demand, 0) &&
        (!(*each)->confirm || (*each)->confirm(pool, look)))
      return true;
  }
  return false;
}

void filch_sources_leave(struct filch_worker *worker) {
  for (const struct filch_source *const *each = sources; *each; each++) {
    if ((*each)->leave) (*each)->leave(worker);
  }
}
