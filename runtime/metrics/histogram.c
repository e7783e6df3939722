#include "runtime/metrics/histogram.h"

#include "runtime/os/clock.h"

#define LAST_BUCKET (FILCH_HISTOGRAM_BUCKETS - 1)
#define DECADE(start) (start), 2 * (start), 5 * (start)

static const int64_t bounds[FILCH_HISTOGRAM_BUCKETS] = {DECADE(MICROSECONDS / 10),
                                                        DECADE(MICROSECONDS),
                                                        DECADE(10 * MICROSECONDS),
                                                        DECADE(100 * MICROSECONDS),
                                                        DECADE(MILLISECONDS),
                                                        DECADE(10 * MILLISECONDS),
                                                        DECADE(100 * MILLISECONDS),
                                                        DECADE(SECONDS),
                                                        DECADE(10 * SECONDS),
                                                        100 * SECONDS,
                                                        FILCH_FOREVER};

int64_t filch_histogram_bound(unsigned bucket) {
  return bounds[bucket < LAST_BUCKET ? bucket : LAST_BUCKET];
}

void filch_histogram_add(struct filch_live_histogram *histogram, int64_t duration,
                         uint32_t weight) {
  size_t bucket = 0;
  while (duration > bounds[bucket]) bucket++;
  FETCH_ADD(&histogram->buckets[bucket], weight, RELAXED);
  double sum = LOAD(&histogram->sum_ns, RELAXED);
  while (!CAS(&histogram->sum_ns, &sum, sum + (double)duration * weight, RELAXED, RELAXED)) {
  }
  FETCH_ADD(&histogram->samples, 1, RELEASE); /* to filch_histogram_read */
}

void filch_histogram_read(const struct filch_live_histogram *histogram, filch_histogram *copy) {
  copy->samples = LOAD(&histogram->samples, ACQUIRE); /* from filch_histogram_add */
  copy->sum_ns = LOAD(&histogram->sum_ns, RELAXED);
  copy->count = 0;
  for (size_t i = 0; i < FILCH_HISTOGRAM_BUCKETS; i++) {
    copy->buckets[i] = LOAD(&histogram->buckets[i], RELAXED);
    copy->count += copy->buckets[i];
  }
}

int64_t filch_histogram_quantile(const filch_histogram *histogram, double fraction) {
  if (!histogram || histogram->count == 0) return 0;
  double rank = (fraction > 1 ? 1 : fraction > 0 ? fraction : 0) * (double)histogram->count;
  int64_t start = 0;
  for (size_t i = 0; i < LAST_BUCKET; start = bounds[i++]) {
    double inside = (double)histogram->buckets[i];
    if (inside > 0 && rank <= inside) {
      return start + (int64_t)((double)(bounds[i] - start) * rank / inside);
    }
    rank -= inside;
  }
  return start;
}
