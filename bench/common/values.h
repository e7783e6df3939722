/* Sorting and printing figures. */
#ifndef BENCH_VALUES_H
#define BENCH_VALUES_H

#include <jansson.h>

void sort_values(double *values, size_t count);

static inline int decimals_for(double value) { return value < 10 ? 2 : value < 100; }

/* Writes the JSON to stdout and releases it. */
void print_report(json_t *report);

#endif
