/* What the samples of a trial come to. A figure that does not exist is NaN. */
#ifndef BENCH_FIGURES_H
#define BENCH_FIGURES_H

#include "bench/driver/trial.h"

typedef struct {
  double median;
  double spread; /* half the interquartile range, as a fraction of the median */
} figure;

figure figure_of(const entry *of, const char *metric);

/* How many times better than `other` the entry is. `other` may be NULL. */
double advantage(const entry *of, const entry *other, const char *metric);

/* The serial runner that was named last before this one, or NULL. */
const entry *serial_baseline(const trial *in, const entry *of);

/* Whether `other` is a peer at the same thread count. */
bool is_rival(const entry *of, const entry *other);

/* The peer with the lowest median at the same thread count, or NULL if none finished. */
const entry *best_peer(const trial *in, const entry *of, const char *metric);

#endif
