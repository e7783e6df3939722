/* The one clock: monotonic nanoseconds. */
#ifndef FILCH_RUNTIME_OS_CLOCK_H
#define FILCH_RUNTIME_OS_CLOCK_H

#include <filch/base.h>
#include <time.h>

#define MICROSECONDS ((int64_t)1000)
#define MILLISECONDS (1000 * MICROSECONDS)
#define SECONDS (1000 * MILLISECONDS)

static inline int64_t filch_clock_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * SECONDS + now.tv_nsec;
}

/* Saturates at FILCH_FOREVER. A negative delay counts as none. */
static inline int64_t filch_clock_add(int64_t time, int64_t delay) {
  if (delay <= 0) return time;
  return time >= FILCH_FOREVER - delay ? FILCH_FOREVER : time + delay;
}

#endif
