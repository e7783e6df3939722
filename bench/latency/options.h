#ifndef BENCH_LATENCY_OPTIONS_H
#define BENCH_LATENCY_OPTIONS_H

#include "bench/latency/load.h"

enum { MAX_POOLS = 8 };

typedef struct {
  load loads[BUILT_IN_LOADS];
  size_t load_count;
  char *pools[MAX_POOLS]; /* as typed */
  size_t pool_count;
  unsigned workers; /* of the common pools */
  int64_t cap;      /* 0 for the default */
  char *runner;
  char *jdk_runner; /* NULL without --peers */
  int json;
  int plot;
} latency_options;

/* Exits with status 0 after --help, and with a message and status 2 on bad input. */
const latency_options *latency_options_parse(int argc, const char **argv);

#endif
