#include "runtime/metrics/sample_rate.h"

/* An epoch ends early after this many, so a burst no longer than that is timed in full. */
#define EPOCH_SAMPLES 16
#define MAX_STRIDE 16384
#define MAX_GROWTH 4

static void begin_epoch(struct filch_sample_rate *sample_rate, int64_t now, uint32_t stride) {
  sample_rate->stride = stride;
  sample_rate->samples = 0;
  sample_rate->tasks = 0;
  STORE(&sample_rate->epoch_start, now, RELAXED);
}

void filch_sample_rate_restart(struct filch_sample_rate *sample_rate, int64_t now) {
  begin_epoch(sample_rate, now, 1);
  STORE(&sample_rate->passed_over, 0, RELAXED);
}

static void follow_rate(struct filch_sample_rate *sample_rate, int64_t now) {
  int64_t elapsed = now - LOAD(&sample_rate->epoch_start, RELAXED);
  if (sample_rate->samples < EPOCH_SAMPLES && elapsed < FILCH_SAMPLE_RATE_EPOCH) return;
  uint64_t max = MAX_GROWTH * (uint64_t)(sample_rate->stride ? sample_rate->stride : 1);
  if (max > MAX_STRIDE) max = MAX_STRIDE;
  uint64_t stride = elapsed > 0 ? sample_rate->tasks * (FILCH_SAMPLE_RATE_EPOCH / EPOCH_SAMPLES) /
                                      (uint64_t)elapsed
                                : max;
  begin_epoch(sample_rate, now, (uint32_t)(stride < max ? stride : max));
}

/*
 * Close to a geometric distribution, so every task has the same chance: no pattern in the load
 * hides from it, and a restart skews nothing. The logarithm is linear between powers of two.
 */
static uint64_t draw(struct filch_sample_rate *sample_rate, uint64_t mean) {
  sample_rate->random = sample_rate->random * 6364136223846793005U + 1442695040888963407U;
  int zeros = __builtin_clzll(sample_rate->random | 1);
  /* In 65536ths. Its mean is 3/2. */
  uint64_t logarithm = ((uint64_t)(zeros + 1) << 16) - (sample_rate->random << zeros << 1 >> 48);
  uint64_t rounding = (uint16_t)(sample_rate->random >> 16);
  return (mean * logarithm * 2 / 3 + rounding) >> 16;
}

uint64_t filch_sample_rate_advance(struct filch_sample_rate *sample_rate, int64_t now,
                                   uint32_t min) {
  sample_rate->samples++;
  sample_rate->tasks += filch_sample_rate_weight(sample_rate);
  follow_rate(sample_rate, now);
  uint32_t weight = sample_rate->stride > min ? sample_rate->stride : min;
  uint32_t passed_over = weight > 0 ? weight - 1 : 0;
  STORE(&sample_rate->passed_over, passed_over, RELAXED);
  return 1 + draw(sample_rate, passed_over);
}
