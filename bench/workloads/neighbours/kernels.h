/* The measuring that native contenders share. jdk-futures.java has the Java port. */
#ifndef BENCH_NEIGHBOURS_KERNELS_H
#define BENCH_NEIGHBOURS_KERNELS_H

#include <stdint.h>

enum { PERIOD_NS = 1000000000 };

/* Begins a run of so many periodic tasks, and returns when the first is due on the monotonic clock.
 * That leaves the time to schedule them all. */
int64_t begin_beats(int64_t tasks);

/* When a task is first due. They are spread evenly over the period. */
static inline int64_t beat_time(int64_t first, int64_t index, int64_t tasks) {
  return first + index * PERIOD_NS / tasks;
}

/* The periodic task. One thread at a time may call it. */
void beat(void);

/* Reports core_percent over the beats of a quarter of a period. */
void measure_beats(void);

#endif
