#include "runtime/metrics/sample_rate.h"

/* An epoch ends early after this many, so a burst no longer than that is timed in full. */
#define EPOCH_SAMPLES 16
#define MOST_STRIDE 16384
#define MOST_GROWTH 4

static void begin_epoch(struct filch_pace *pace, int64_t now, uint32_t stride) {
  pace->stride = stride;
  pace->samples = 0;
  pace->tasks = 0;
  STORE(&pace->epoch_start, now, RELAXED);
}

void filch_pace_restart(struct filch_pace *pace, int64_t now) {
  begin_epoch(pace, now, 1);
  STORE(&pace->passed_over, 0, RELAXED);
}

static void follow_rate(struct filch_pace *pace, int64_t now) {
  int64_t elapsed = now - LOAD(&pace->epoch_start, RELAXED);
  if (pace->samples < EPOCH_SAMPLES && elapsed < FILCH_PACE_EPOCH) return;
  uint64_t most = MOST_GROWTH * (uint64_t)(pace->stride ? pace->stride : 1);
  if (most > MOST_STRIDE) most = MOST_STRIDE;
  uint64_t stride =
      elapsed > 0 ? pace->tasks * (FILCH_PACE_EPOCH / EPOCH_SAMPLES) / (uint64_t)elapsed : most;
  begin_epoch(pace, now, (uint32_t)(stride < most ? stride : most));
}

/*
 * Close to a geometric distribution, so every task has the same chance: no pattern in the load
 * hides from it, and a restart skews nothing. The logarithm is linear between powers of two.
 */
static uint64_t draw(struct filch_pace *pace, uint64_t mean) {
  pace->random = pace->random * 6364136223846793005U + 1442695040888963407U;
  int zeros = __builtin_clzll(pace->random | 1);
  /* In 65536ths. Its mean is 3/2. */
  uint64_t logarithm = ((uint64_t)(zeros + 1) << 16) - (pace->random << zeros << 1 >> 48);
  uint64_t rounding = (uint16_t)(pace->random >> 16);
  return (mean * logarithm * 2 / 3 + rounding) >> 16;
}

uint64_t filch_pace_advance(struct filch_pace *pace, int64_t now, uint32_t least) {
  pace->samples++;
  pace->tasks += filch_pace_weight(pace);
  follow_rate(pace, now);
  uint32_t weight = pace->stride > least ? pace->stride : least;
  uint32_t passed_over = weight > 0 ? weight - 1 : 0;
  STORE(&pace->passed_over, passed_over, RELAXED);
  return 1 + draw(pace, passed_over);
}
