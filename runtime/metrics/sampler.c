#include "runtime/metrics/sampler.h"

#include "runtime/base/container_of.h"
#include "runtime/pool/pool.h"

/* As a backlog grows, it takes ever fewer notes, so that long waits never go unseen for lack of
 * one.
 */
#define BACKLOG_THRIFT 4

static bool try_hold(struct filch_sampler *sampler) {
  /* Acquires from the previous holder. */
  return !LOAD(&sampler->is_held, RELAXED) && !EXCHANGE(&sampler->is_held, true, ACQUIRE);
}

static void let_go(struct filch_sampler *sampler) {
  STORE(&sampler->is_held, false, RELEASE); /* to try_hold */
}

static bool is_free(const struct filch_sampler *sampler, size_t note, uint64_t head) {
  return (int64_t)(LOAD(&sampler->positions[note], RELAXED) - head) < 0;
}

static uint64_t count_free(const struct filch_sampler *sampler, uint64_t head) {
  uint64_t count = 0;
  for (size_t note = 0; note < FILCH_SAMPLER_NOTES; note++) count += is_free(sampler, note, head);
  return count;
}

static void take_note(filch_pool *pool, uint64_t position) {
  struct filch_sampler *sampler = &pool->sampler;
  uint64_t head = LOAD(&pool->queue.head, ACQUIRE); /* from claim: those notes have been read */
  if ((int64_t)(position - head) < 0) return;       /* it was skipped, and will be pushed again */
  uint64_t free_notes = count_free(sampler, head);
  size_t note = filch_sampler_note_for(position);
  int64_t now = filch_now();
  if (is_free(sampler, note, head)) {
    STORE(&sampler->notes[note].submitted_at, now, RELAXED);
    STORE(&sampler->notes[note].weight, filch_pace_weight(&sampler->pace), RELAXED);
    STORE(&sampler->positions[note], position, RELAXED);
  } else if (free_notes > 0) {
    return; /* the mark stays, so the next task is tried */
  }
  uint64_t least = BACKLOG_THRIFT * ((position - head) / FILCH_QUEUE_STEP) / (free_notes + 1);
  uint64_t gap =
      filch_pace_advance(&sampler->pace, now, least < INT32_MAX ? (uint32_t)least : INT32_MAX);
  STORE(&pool->queue.mark, position + gap * FILCH_QUEUE_STEP, RELAXED);
}

static void reach_mark(struct filch_queue *queue, uint64_t position) {
  filch_pool *pool = CONTAINER_OF(queue, filch_pool, queue);
  if (!try_hold(&pool->sampler)) return;
  /* Another producer may have moved it meanwhile. */
  if ((int64_t)(position - LOAD(&queue->mark, RELAXED)) >= 0) take_note(pool, position);
  let_go(&pool->sampler);
}

void filch_sampler_init(filch_pool *pool) {
  uint64_t head = LOAD(&pool->queue.head, RELAXED);
  for (size_t note = 0; note < FILCH_SAMPLER_NOTES; note++) {
    atomic_init(&pool->sampler.positions[note], head - FILCH_QUEUE_STEP);
  }
  atomic_init(&pool->queue.mark, head);
  pool->queue.on_mark = reach_mark;
}

void filch_sampler_hand(struct filch_worker *worker) {
  worker->sample.weight = 0;
  if (worker->untimed_hand_offs > 0) {
    worker->untimed_hand_offs--;
    return;
  }
  int64_t now = filch_now();
  worker->sample = (struct filch_sample){now, filch_pace_weight(&worker->hand_off_pace)};
  worker->untimed_hand_offs = (uint32_t)filch_pace_advance(&worker->hand_off_pace, now, 1) - 1;
}

void filch_sampler_refresh(filch_pool *pool, int64_t now) {
  struct filch_sampler *sampler = &pool->sampler;
  if (LIKELY(!filch_pace_is_stale(&sampler->pace, now))) return;
  bool has_backlog = filch_queue_size(&pool->queue) > FILCH_SAMPLER_NOTES / BACKLOG_THRIFT;
  if (has_backlog || !try_hold(sampler)) return;
  filch_pace_restart(&sampler->pace, now);
  STORE(&pool->queue.mark, LOAD(&pool->queue.head, RELAXED), RELAXED);
  let_go(sampler);
}

void filch_sampler_refresh_worker(struct filch_worker *worker, int64_t now) {
  filch_sampler_refresh(worker->lane.pool, now);
  if (LIKELY(!filch_pace_is_stale(&worker->hand_off_pace, now))) return;
  filch_pace_restart(&worker->hand_off_pace, now);
  worker->untimed_hand_offs = 0;
}
