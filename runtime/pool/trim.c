/* Sequentially consistent: a requester sets `wants_trim`, and then looks for a worker to trim. */
#include "runtime/pool/trim.h"

#include "runtime/pool/external.h"
#include "runtime/pool/supply.h"

/* How long the memory of a burst is kept for the next one. */
#define TRIM_DELAY (50 * MILLISECONDS)

void filch_trim_groups(filch_pool *pool, bool has_ended) {
  filch_trim_fn *trim = LOAD(&pool->groups.trim, RELAXED);
  if (trim) trim(pool, has_ended);
}

void filch_trim_shared(filch_pool *pool) {
  if (!EXCHANGE(&pool->wants_trim, false, SEQ_CST)) return;
  filch_externals_shrink(pool);
  filch_trim_groups(pool, false);
}

void filch_trim_later(filch_pool *pool) {
  if (LOAD(&pool->wants_trim, SEQ_CST)) return;
  STORE(&pool->wants_trim, true, SEQ_CST);
  /* The last worker to leave lowers the size and then trims. */
  if (LOAD(&pool->threads.size, SEQ_CST) == 0) {
    filch_trim_shared(pool);
  } else if (!LOAD(&pool->searching, SEQ_CST)) {
    filch_idle_wake_one(pool);
  }
}

int64_t filch_trim_if_due(struct filch_worker *worker) {
  filch_pool *pool = worker->slot.pool;
  bool wants_trim = LOAD(&pool->wants_trim, SEQ_CST) || filch_slot_is_oversized(&worker->slot) ||
                    filch_queue_is_oversized(&pool->queue) ||
                    filch_queue_is_oversized(&pool->posted);
  if (wants_trim) {
    int64_t now = filch_clock_now();
    if (!worker->trim_at) worker->trim_at = now + TRIM_DELAY;
    if (now < worker->trim_at) return worker->trim_at;
    filch_trim_shared(pool);
    filch_slot_shrink(&worker->slot);
    filch_queue_shrink(&pool->queue);
    filch_queue_shrink(&pool->posted);
  }
  worker->trim_at = 0;
  return FILCH_FOREVER;
}
