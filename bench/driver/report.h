#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "bench/driver/trial.h"

/* Both write at least one trial to stdout. */
void print_tables(const trial *trials, size_t count);
void print_json(const trial *trials, size_t count);

void plot_trial(const trial *of);

#endif
