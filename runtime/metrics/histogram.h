/* A histogram of durations that any thread may add to. */
#ifndef FILCH_RUNTIME_METRICS_HISTOGRAM_H
#define FILCH_RUNTIME_METRICS_HISTOGRAM_H

#include <filch/metrics.h>

#include "deque/atomics/atomics.h"

/* Zeroed, it is empty. */
struct filch_live_histogram {
  _Atomic uint64_t samples;
  _Atomic double sum_ns; /* a deep queue's waits would overflow an integer within hours */
  _Atomic uint64_t buckets[FILCH_HISTOGRAM_BUCKETS];
};

/* One sample, which stands for `weight` tasks. */
void filch_histogram_add(struct filch_live_histogram *histogram, int64_t duration, uint32_t weight);

void filch_histogram_read(const struct filch_live_histogram *histogram, filch_histogram *copy);

#endif
