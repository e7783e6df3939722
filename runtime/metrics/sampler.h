/* Timing some of the tasks that come from outside, without making any task larger. */
#ifndef FILCH_RUNTIME_METRICS_SAMPLER_H
#define FILCH_RUNTIME_METRICS_SAMPLER_H

#include "deque/queue.h"
#include "runtime/metrics/histogram.h"
#include "runtime/sync/spin_lock.h"

#define FILCH_SAMPLER_NOTES 64

struct filch_sample {
  int64_t submitted_at;
  uint32_t weight; /* how many tasks it stands for */
};

/* Which tasks to time: all of a trickle, and a few thousand a second of a flood. One thread at a
 * time writes it, and any may read the atomics. Zeroed, it times every task. */
struct filch_sample_rate {
  _Atomic uint32_t passed_over; /* how many other tasks the next sample stands for */
  uint32_t samples;             /* in this epoch, as are `tasks` */
  uint64_t tasks;
  _Atomic int64_t epoch_start;
  uint32_t stride; /* tasks per sample that the last epoch asks for; 0 counts as 1 */
  uint64_t random;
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

  alignas(2 * CACHE_LINE) _Atomic uint64_t mark; /* the position from which a push is timed */
  struct filch_queue *queue;

  alignas(CACHE_LINE) struct filch_spin_lock lock; /* for all writes above; nobody waits for it */
  struct filch_sample_rate rate;                   /* written under the lock too */

  alignas(2 * CACHE_LINE) struct filch_live_histogram queue_wait;
  struct filch_live_histogram run_time;
};

void filch_sampler_init(struct filch_sampler *sampler, struct filch_queue *queue);

/* How many more tasks may be pushed as usual. If none, the next goes through filch_sampler_push. */
static inline int64_t filch_sampler_gap(const struct filch_sampler *sampler,
                                        const struct filch_queue *queue) {
  return (int64_t)(LOAD(&sampler->mark, RELAXED) - filch_queue_tail(queue)) /
         (int64_t)FILCH_QUEUE_STEP;
}

enum filch_push filch_sampler_push(struct filch_sampler *sampler, struct filch_job job,
                                   size_t limit);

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

/* Goes back to timing every task if a flood has ended. */
void filch_sampler_refresh(struct filch_sampler *sampler, int64_t now);

/* For tasks that are handed straight to one worker. One thread at a time. */
struct filch_hand_off_sampler {
  uint32_t untimed; /* before the next that is timed */
  struct filch_sample_rate rate;
};

/* It has no weight if that task is not to be timed. */
struct filch_sample filch_hand_off_sample(struct filch_hand_off_sampler *sampler);
void filch_hand_off_sampler_refresh(struct filch_hand_off_sampler *sampler, int64_t now);

#endif
