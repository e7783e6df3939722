/* A runner program is main.c linked with one contender: serial C, filch or a peer. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The part of a run that is timed. Returns the answer, unless the workload has a digest. */
typedef int64_t bench_job(int64_t size, void *data);

/* Each contender defines this. It sets its runtime up so that `threads` threads compute, and
 * returns its job for the workload, or NULL if it has none. */
bench_job *contender_start(const char *workload, unsigned threads);

typedef struct {
  const char *workload;
  bench_job *job;
} named_job;

/* Searches a list that ends with a NULL workload. */
bench_job *find_job(const named_job *jobs, const char *workload);

/* Adds a figure to those of the current run, which always has time_ms and cpu_ms. */
void bench_report(const char *metric, double value);

#ifdef __cplusplus
}
#endif

#endif
