#include "runtime/pool/trim.h"
#include "runtime/pool/external.h"
#include "runtime/pool/idle.h"

/* How long the memory of a burst is kept for the next one. */
#define TIDY_DELAY (50 * MILLISECONDS)

void filch_trim_groups(filch_pool *pool, bool has_ended) {
  filch_trim_fn *trim = LOAD(&pool->groups.trim, RELAXED);
  if (trim) trim(pool, has_ended);
}

void filch_trim_shared(filch_pool *pool) {
  if (!EXCHANGE(&pool->is_untidy, false, SEQ_CST)) return;
  filch_guests_shrink(pool);
  filch_trim_groups(pool, false);
}

void filch_trim_later(filch_pool *pool) {
  if (LOAD(&pool->is_untidy, SEQ_CST)) return;
  STORE(&pool->is_untidy, true, SEQ_CST);
  /* The last worker to leave lowers the size and then tidies. */
  if (LOAD(&pool->crew.size, SEQ_CST) == 0) {
    filch_trim_shared(pool);
  } else if (!LOAD(&pool->searching, SEQ_CST)) {
    filch_idle_wake_one(pool);
  }
}

int64_t filch_trim_if_due(struct filch_worker *worker) {
  filch_pool *pool = worker->lane.pool;
  bool untidy = LOAD(&pool->is_untidy, SEQ_CST) || filch_lane_is_oversized(&worker->lane) ||
                filch_queue_is_oversized(&pool->queue) || filch_queue_is_oversized(&pool->posted);
  if (untidy) {
    int64_t now = filch_clock_now();
    if (!worker->tidy_at) worker->tidy_at = now + TIDY_DELAY;
    if (now < worker->tidy_at) return worker->tidy_at;
    filch_trim_shared(pool);
    filch_lane_shrink(&worker->lane);
    filch_queue_shrink(&pool->queue);
    filch_queue_shrink(&pool->posted);
  }
  worker->tidy_at = 0;
  return FILCH_FOREVER;
}
