#include "runtime/sources/injector.h"

/* Fewer tombstones than this are left for the workers. */
#define MIN_CLUTTER CAPACITY(256, 1)

size_t filch_inject_run(filch_pool *pool, filch_job_fn *fn, void *const *args, size_t count,
                        size_t limit) {
  int64_t gap = filch_sampler_gap(&pool->sampler, &pool->queue);
  if (gap <= 0) return 0;
  size_t taken = filch_queue_push_run(&pool->queue, fn, args,
                                      count < (size_t)gap ? count : (size_t)gap, limit);
  if (taken) filch_supply(pool, FILCH_DEMAND_TASK);
  return taken;
}

void filch_injector_stand_aside(filch_pool *pool) {
  uint32_t ticket = filch_eventcount_ticket(&pool->room);
  if (filch_queue_size(&pool->queue) > 0) filch_eventcount_wait(&pool->room, ticket, FILCH_FOREVER);
}

bool filch_injector_pop(filch_pool *pool, filch_job_fn *tombstone_fn, struct filch_job *job) {
  struct filch_queue *queue = &pool->queue;
  struct filch_queue_reader reader = {0};
  struct filch_queue_peek peek;
  bool taken = false;
  while (!taken && !filch_queue_is_empty(queue)) {
    enum filch_take seen = filch_queue_peek(queue, &reader, &peek);
    if (seen == FILCH_TAKE_EMPTY && filch_queue_is_being_compacted(queue)) filch_nap();
    taken =
        seen == FILCH_TAKE_JOB && filch_injector_claim(pool, &peek, peek.job.fn == tombstone_fn);
  }
  if (taken) *job = peek.job;
  filch_queue_release_reader(queue, &reader);
  /* Its peeks may have passed a stalled submitter's entry, which makes room as a claim does. */
  if (!taken) filch_eventcount_notify(&pool->room);
  return taken;
}

bool filch_injector_is_cluttered(const filch_pool *pool) {
  size_t size = filch_queue_size(&pool->queue), live = filch_queue_live_size(&pool->queue);
  return size >= live + MIN_CLUTTER && size >= 2 * live;
}

size_t filch_injector_compact(filch_pool *pool, bool (*is_spent)(struct filch_job),
                              struct filch_job **removed) {
  size_t count = filch_queue_compact(&pool->queue, is_spent, removed);
  filch_eventcount_notify(&pool->room);
  return count;
}
