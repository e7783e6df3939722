/* Which of a stream of tasks to time: all of a trickle, and a few thousand a second of a flood. */
#ifndef FILCH_RUNTIME_METRICS_SAMPLE_RATE_H
#define FILCH_RUNTIME_METRICS_SAMPLE_RATE_H

#include "deque/atomics/atomics.h"
#include "runtime/os/clock.h"

/* The rate is measured over this long at most. */
#define FILCH_SAMPLE_RATE_EPOCH (4 * MILLISECONDS)

/* One thread at a time writes it. Zeroed, it times every task. */
struct filch_sample_rate {
  _Atomic uint32_t passed_over; /* how many other tasks the next sample stands for */
  uint32_t samples;             /* in this epoch, as are `tasks` */
  uint64_t tasks;
  _Atomic int64_t epoch_start;
  uint32_t stride; /* what the last epoch's rate asks for; 0 counts as 1 */
  uint64_t random;
};

static inline uint32_t filch_sample_rate_weight(const struct filch_sample_rate *sample_rate) {
  return LOAD(&sample_rate->passed_over, RELAXED) + 1;
}

/* After a sample: how many tasks on the next one is. On average, that is at least `min`. */
uint64_t filch_sample_rate_advance(struct filch_sample_rate *sample_rate, int64_t now,
                                   uint32_t min);

/* Whether it is still set for a flood that has ended. Any thread. */
static inline bool filch_sample_rate_is_stale(const struct filch_sample_rate *sample_rate,
                                              int64_t now) {
  return filch_sample_rate_weight(sample_rate) > 1 &&
         now - LOAD(&sample_rate->epoch_start, RELAXED) > 4 * FILCH_SAMPLE_RATE_EPOCH;
}

/* The caller then times the very next task. */
void filch_sample_rate_restart(struct filch_sample_rate *sample_rate, int64_t now);

#endif
