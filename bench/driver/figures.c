#include "bench/driver/figures.h"

#include <math.h>
#include <stdlib.h>
#include "bench/common/values.h"

static double quantile(const double *sorted, size_t count, double fraction) {
  double position = fraction * (double)(count - 1);
  return (sorted[(size_t)floor(position)] + sorted[(size_t)ceil(position)]) / 2;
}

figure figure_of(const entry *of, const char *metric) {
  const json_t *samples = json_object_get(of->samples, metric);
  size_t count = json_array_size(samples);
  if (of->state != ENTRY_OK || count == 0) return (figure){NAN, NAN};

  double *values = bench_allocate(count, sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = json_number_value(json_array_get(samples, i));
  sort_values(values, count);
  double median = quantile(values, count, 0.5);
  double range = quantile(values, count, 0.75) - quantile(values, count, 0.25);
  free(values);
  return (figure){median, median > 0 ? range / 2 / median : 0};
}

double advantage(const entry *of, const entry *other, const char *metric) {
  double own = figure_of(of, metric).median;
  return other && own > 0 ? figure_of(other, metric).median / own : NAN;
}

const entry *serial_baseline(const trial *in, const entry *of) {
  const entry *baseline = NULL;
  for (const entry *each = in->entries; each < of; each++) {
    if (each->runner->role == ROLE_SERIAL) baseline = each;
  }
  return baseline;
}

bool is_rival(const entry *of, const entry *other) {
  return other->runner->role == ROLE_PEER && other->threads == of->threads;
}

const entry *best_peer(const trial *in, const entry *of, const char *metric) {
  const entry *best = NULL;
  double lowest = INFINITY;
  for (const entry *each = in->entries; each < in->entries + in->entry_count; each++) {
    if (!is_rival(of, each)) continue;
    double median = figure_of(each, metric).median;
    if (median < lowest) {
      lowest = median;
      best = each;
    }
  }
  return best;
}
