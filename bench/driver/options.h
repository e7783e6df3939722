#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

#include "bench/workloads/workload.h"

enum { MAX_RUNNERS = 32, MAX_THREAD_COUNTS = 16, MAX_WORKLOADS = 128 };

typedef enum { ROLE_SERIAL, ROLE_FILCH, ROLE_PEER, ROLES } runner_role;
extern const char *const role_names[ROLES];

typedef struct {
  runner_role role;
  char *name;
  char *path;
} runner;

typedef struct {
  runner runners[MAX_RUNNERS];
  size_t runner_count;
  unsigned threads[MAX_THREAD_COUNTS];
  size_t thread_count;
  const bench_workload *workloads[MAX_WORKLOADS]; /* in the catalogue's order */
  size_t workload_count;
  int64_t size; /* 0 for each workload's default */
  int samples;
  double cap_seconds;
  int json;
  int plot;
} bench_options;

/* Exits with status 0 after --help, and with a message and status 2 on bad input. */
const bench_options *options_parse(int argc, const char **argv);

#endif
