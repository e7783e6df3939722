#include "runtime/metrics/sampler.h"

/* As a backlog grows, it takes ever fewer notes, so that long waits never go unseen for lack of
 * one.
 */
#define BACKLOG_THRIFT 4

static bool is_free(const struct filch_sampler *sampler, size_t note, uint64_t head) {
  return (int64_t)(LOAD(&sampler->positions[note], RELAXED) - head) < 0;
}

static uint64_t count_free(const struct filch_sampler *sampler, uint64_t head) {
  uint64_t count = 0;
  for (size_t note = 0; note < FILCH_SAMPLER_NOTES; note++) count += is_free(sampler, note, head);
  return count;
}

static void take_note(struct filch_sampler *sampler, uint64_t position) {
  uint64_t head = filch_queue_head(sampler->queue); /* the notes before it have been read */
  if ((int64_t)(position - head) < 0) return;       /* it was skipped, and will be pushed again */
  uint64_t free_notes = count_free(sampler, head);
  size_t note = filch_sampler_note_for(position);
  int64_t now = filch_now();
  if (is_free(sampler, note, head)) {
    STORE(&sampler->notes[note].submitted_at, now, RELAXED);
    STORE(&sampler->notes[note].weight, filch_sample_rate_weight(&sampler->sample_rate), RELAXED);
    STORE(&sampler->positions[note], position, RELAXED);
  } else if (free_notes > 0) {
    return; /* the mark stays, so the next task is tried */
  }
  uint64_t min = BACKLOG_THRIFT * ((position - head) / FILCH_QUEUE_STEP) / (free_notes + 1);
  uint64_t gap = filch_sample_rate_advance(&sampler->sample_rate, now,
                                           min < INT32_MAX ? (uint32_t)min : INT32_MAX);
  STORE(&sampler->mark, position + gap * FILCH_QUEUE_STEP, RELAXED);
}

static void on_reserved(void *context, uint64_t position) {
  struct filch_sampler *sampler = context;
  if (!filch_spin_try_lock(&sampler->lock)) return;
  /* Another producer may have moved the mark meanwhile. */
  if ((int64_t)(position - LOAD(&sampler->mark, RELAXED)) >= 0) take_note(sampler, position);
  filch_spin_unlock(&sampler->lock);
}

enum filch_push filch_sampler_push(struct filch_sampler *sampler, struct filch_job job,
                                   size_t limit) {
  return filch_queue_push_observed(sampler->queue, job, limit, on_reserved, sampler);
}

void filch_sampler_init(struct filch_sampler *sampler, struct filch_queue *queue) {
  uint64_t head = filch_queue_head(queue);
  for (size_t note = 0; note < FILCH_SAMPLER_NOTES; note++) {
    atomic_init(&sampler->positions[note], head - FILCH_QUEUE_STEP);
  }
  atomic_init(&sampler->mark, head);
  sampler->queue = queue;
}

void filch_sampler_refresh(struct filch_sampler *sampler, int64_t now) {
  if (LIKELY(!filch_sample_rate_is_stale(&sampler->sample_rate, now))) return;
  bool has_backlog = filch_queue_size(sampler->queue) > FILCH_SAMPLER_NOTES / BACKLOG_THRIFT;
  if (has_backlog || !filch_spin_try_lock(&sampler->lock)) return;
  filch_sample_rate_restart(&sampler->sample_rate, now);
  STORE(&sampler->mark, filch_queue_head(sampler->queue), RELAXED);
  filch_spin_unlock(&sampler->lock);
}

struct filch_sample filch_hand_off_sample(struct filch_hand_off_sampler *sampler) {
  if (sampler->untimed > 0) {
    sampler->untimed--;
    return (struct filch_sample){0};
  }
  struct filch_sample sample = {filch_now(), filch_sample_rate_weight(&sampler->sample_rate)};
  sampler->untimed =
      (uint32_t)filch_sample_rate_advance(&sampler->sample_rate, sample.submitted_at, 1) - 1;
  return sample;
}

void filch_hand_off_sampler_refresh(struct filch_hand_off_sampler *sampler, int64_t now) {
  if (LIKELY(!filch_sample_rate_is_stale(&sampler->sample_rate, now))) return;
  filch_sample_rate_restart(&sampler->sample_rate, now);
  sampler->untimed = 0;
}
