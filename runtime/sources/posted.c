#include "runtime/sources/posted.h"

#include "runtime/pool/supply.h"

bool filch_post_job(filch_pool *pool, struct filch_job job) {
  return filch_queue_push(&pool->posted, job, FILCH_QUEUE_UNBOUNDED) == FILCH_PUSH_DONE;
}

void filch_post(filch_pool *pool, struct filch_post *post) {
  if (filch_post_job(pool, post->job)) return;
  post->next = LOAD(&pool->overflow, RELAXED);
  while (!CAS(&pool->overflow, &post->next, post, SEQ_CST, RELAXED)) { /* against a last look */
  }
}

/* Takes the oldest, and posts the others again. */
static bool take_overflow(filch_pool *pool, struct filch_job *job) {
  struct filch_post *post = EXCHANGE(&pool->overflow, NULL, SEQ_CST); /* from filch_post */
  if (!post) return false;
  bool has_others = post->next;
  for (struct filch_post *older; (older = post->next); post = older) filch_post(pool, post);
  if (has_others) filch_supply(pool, FILCH_DEMAND_PIECE);
  *job = post->job;
  return true;
}

static bool take(filch_pool *pool, struct filch_queue_reader *reader, struct filch_job *job) {
  reader->streak = 0; /* posts come singly, so the reader must not wait for a batch */
  return (UNLIKELY(LOAD(&pool->overflow, RELAXED)) && take_overflow(pool, job)) ||
         filch_queue_take(&pool->posted, reader, job);
}

bool filch_posted_take_for(struct filch_worker *worker, struct filch_work *work) {
  work->kind = FILCH_WORK_SPAWNED;
  return take(worker->slot.pool, &worker->posted_reader, &work->job);
}

bool filch_posted_pop(filch_pool *pool, struct filch_job *job) {
  struct filch_queue_reader reader = {0};
  /* Unlike the take, the estimate is ordered against every post. */
  bool took = filch_posted_estimate(pool) && take(pool, &reader, job);
  filch_queue_release_reader(&pool->posted, &reader);
  return took;
}
