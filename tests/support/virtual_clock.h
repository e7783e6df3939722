// The library's virtual clock, for tests whose names end in _race_test.c.
#ifndef FILCH_TESTS_SUPPORT_VIRTUAL_CLOCK_H
#define FILCH_TESTS_SUPPORT_VIRTUAL_CLOCK_H

#define FILCH_RACE_POINTS 1  // as their build does; this is for the linter
#include "runtime/time/timers.h"
#include "tests/support/check.h"

static inline void stop_clock(void) { filch_timers_advance(0); }

static inline void advance_ms(int64_t milliseconds) {
  filch_timers_advance(milliseconds * MILLISECOND);
}

static inline size_t armed_timers(void) { return filch_timers_count(); }

#endif
