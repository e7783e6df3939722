#include "runtime/metrics/sampler.h"

#include "runtime/os/clock.h"

/* Samples of a backlog lie this much further apart than need be, so notes never run out. */
#define BACKLOG_THRIFT 4

/* The rate of tasks is measured over this long at most. */
#define EPOCH (4 * MILLISECONDS)
/* An epoch ends early after this many, so a burst no longer than that is timed in full. */
#define EPOCH_SAMPLES 16
#define MAX_STRIDE 16384
#define MAX_GROWTH 4

static void begin_epoch(struct filch_sample_rate *rate, int64_t now, uint32_t stride) {
  rate->stride = stride;
  rate->samples = 0;
  rate->tasks = 0;
  STORE(&rate->epoch_start, now, RELAXED);
}

static uint32_t weight_of(const struct filch_sample_rate *rate) {
  return LOAD(&rate->passed_over, RELAXED) + 1;
}

/* Whether it is still set for a flood that has ended. Any thread. */
static bool is_stale(const struct filch_sample_rate *rate, int64_t now) {
  return weight_of(rate) > 1 && now - LOAD(&rate->epoch_start, RELAXED) > 4 * EPOCH;
}

/* The caller then times the very next task. */
static void restart(struct filch_sample_rate *rate, int64_t now) {
  begin_epoch(rate, now, 1);
  STORE(&rate->passed_over, 0, RELAXED);
}

static void follow_rate(struct filch_sample_rate *rate, int64_t now) {
  int64_t elapsed = now - LOAD(&rate->epoch_start, RELAXED);
  if (rate->samples < EPOCH_SAMPLES && elapsed < EPOCH) return;
  uint64_t max = MAX_GROWTH * (uint64_t)(rate->stride ? rate->stride : 1);
  if (max > MAX_STRIDE) max = MAX_STRIDE;
  uint64_t stride = elapsed > 0 ? rate->tasks * (EPOCH / EPOCH_SAMPLES) / (uint64_t)elapsed : max;
  begin_epoch(rate, now, (uint32_t)(stride < max ? stride : max));
}

/*
 * Close to a geometric distribution, so every task has the same chance: no pattern in the load
 * hides from it, and a restart skews nothing. The logarithm is linear between powers of two.
 */
static uint64_t draw(struct filch_sample_rate *rate, uint64_t mean) {
  rate->random = rate->random * 6364136223846793005U + 1442695040888963407U;
  int zeros = __builtin_clzll(rate->random | 1);
  /* In 65536ths. Its mean is 3/2. */
  uint64_t logarithm = ((uint64_t)(zeros + 1) << 16) - (rate->random << zeros << 1 >> 48);
  uint64_t rounding = (uint16_t)(rate->random >> 16);
  return (mean * logarithm * 2 / 3 + rounding) >> 16;
}

/* After a sample: how many tasks later the next one comes. On average, at least `min`. */
static uint64_t advance(struct filch_sample_rate *rate, int64_t now, uint32_t min) {
  rate->samples++;
  rate->tasks += weight_of(rate);
  follow_rate(rate, now);
  uint32_t weight = rate->stride > min ? rate->stride : min;
  uint32_t passed_over = weight > 0 ? weight - 1 : 0;
  STORE(&rate->passed_over, passed_over, RELAXED);
  return 1 + draw(rate, passed_over);
}

static bool is_free(const struct filch_sampler *sampler, size_t note, uint64_t head) {
  return (int64_t)(LOAD(&sampler->positions[note], RELAXED) - head) < 0;
}

static void take_note(struct filch_sampler *sampler, uint64_t position) {
  assert(filch_spin_is_locked(&sampler->lock));
  uint64_t head = filch_queue_head(sampler->queue); /* the notes before it have been read */
  if ((int64_t)(position - head) < 0) return;       /* it was skipped, and will be pushed again */
  uint64_t free_notes = 0;
  for (size_t i = 0; i < FILCH_SAMPLER_NOTES; i++) free_notes += is_free(sampler, i, head);
  size_t note = filch_sampler_note_for(position);
  int64_t now = filch_now();
  if (is_free(sampler, note, head)) {
    STORE(&sampler->notes[note].submitted_at, now, RELAXED);
    STORE(&sampler->notes[note].weight, weight_of(&sampler->rate), RELAXED);
    STORE(&sampler->positions[note], position, RELAXED);
  } else if (free_notes > 0) {
    return; /* the mark stays, so the next task is tried */
  }
  uint64_t min = BACKLOG_THRIFT * ((position - head) / FILCH_QUEUE_STEP) / (free_notes + 1);
  uint64_t gap = advance(&sampler->rate, now, min < INT32_MAX ? (uint32_t)min : INT32_MAX);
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
  if (LIKELY(!is_stale(&sampler->rate, now))) return;
  bool has_backlog = filch_queue_size(sampler->queue) > FILCH_SAMPLER_NOTES / BACKLOG_THRIFT;
  if (has_backlog || !filch_spin_try_lock(&sampler->lock)) return;
  restart(&sampler->rate, now);
  STORE(&sampler->mark, filch_queue_head(sampler->queue), RELAXED);
  filch_spin_unlock(&sampler->lock);
}

struct filch_sample filch_hand_off_sample(struct filch_hand_off_sampler *sampler) {
  if (sampler->untimed > 0) {
    sampler->untimed--;
    return (struct filch_sample){0};
  }
  struct filch_sample sample = {filch_now(), weight_of(&sampler->rate)};
  sampler->untimed = (uint32_t)advance(&sampler->rate, sample.submitted_at, 1) - 1;
  return sample;
}

void filch_hand_off_sampler_refresh(struct filch_hand_off_sampler *sampler, int64_t now) {
  if (LIKELY(!is_stale(&sampler->rate, now))) return;
  restart(&sampler->rate, now);
  sampler->untimed = 0;
}
