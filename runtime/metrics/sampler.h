/* Timing some of the tasks that come from outside, without making any task larger. */
#ifndef FILCH_RUNTIME_METRICS_SAMPLER_H
#define FILCH_RUNTIME_METRICS_SAMPLER_H

#include "deque/queue.h"
#include "runtime/metrics/histogram.h"
#include "runtime/metrics/sample_rate.h"

#define FILCH_SAMPLER_NOTES 64

struct filch_worker;

struct filch_sample {
  int64_t submitted_at;
  uint32_t weight; /* how many tasks it stands for */
};

/*
 * A producer writes a note before it fills that position of the queue, and a consumer reads it
 * before it claims the position. So a note is free again as soon as the head has passed it.
 */
struct filch_sampler {
  alignas(2 * CACHE_LINE) _Atomic uint64_t positions[FILCH_SAMPLER_NOTES];
  struct {
    _Atomic int64_t submitted_at;
    _Atomic uint32_t weight;
  } notes[FILCH_SAMPLER_NOTES];

  alignas(2 * CACHE_LINE) _Atomic bool is_held; /* by the writer of notes and pace; nobody waits */
  struct filch_pace pace;

  alignas(2 * CACHE_LINE) struct filch_live_histogram queue_wait;
  struct filch_live_histogram run_time;
};

/* After the pool's queue. */
void filch_sampler_init(filch_pool *pool);

static inline size_t filch_sampler_note_for(uint64_t position) {
  return position / FILCH_QUEUE_STEP % FILCH_SAMPLER_NOTES;
}

/* Between a peek and its claim. Whether that task is to be timed. */
static inline bool filch_sampler_peek(const struct filch_sampler *sampler, uint64_t position,
                                      struct filch_sample *sample) {
  size_t note = filch_sampler_note_for(position);
  if (LIKELY(LOAD(&sampler->positions[note], RELAXED) != position)) return false;
  sample->submitted_at = LOAD(&sampler->notes[note].submitted_at, RELAXED);
  sample->weight = LOAD(&sampler->notes[note].weight, RELAXED);
  return true;
}

/*
 * For whoever hands a task to a worker. Sets `worker->sample`, with no weight if it is
 * not timed.
 */
void filch_sampler_hand(struct filch_worker *worker);

/* Both go back to timing every task if a flood has ended. The second is for the worker itself. */
void filch_sampler_refresh(filch_pool *pool, int64_t now);
void filch_sampler_refresh_worker(struct filch_worker *worker, int64_t now);

#endif
