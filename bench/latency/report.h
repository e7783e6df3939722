/* The ways to show a comparison that has been played. */
#ifndef BENCH_LATENCY_REPORT_H
#define BENCH_LATENCY_REPORT_H

#include "bench/latency/comparison.h"

/* Of the runs that lost the fewest tasks, the one with the lowest end-to-end p99. Among those
 * within 5% of that, the fewest threads win. NULL if there is no run to choose from. */
const run *best_run(const comparison *of, bool users_only);

/* A new string that says which pool did best, and at what cost. */
json_t *verdict(const comparison *of);

void print_comparison(const comparison *of);
void print_comparisons_as_json(const comparison *all, size_t count);

/* Writes a percentile chart and a timeline. */
void plot_comparison(const comparison *of);

#endif
