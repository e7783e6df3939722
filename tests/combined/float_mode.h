// Setting the calling thread's floating-point mode, and telling it from the results of arithmetic.
#ifndef FILCH_TESTS_COMBINED_FLOAT_MODE_H
#define FILCH_TESTS_COMBINED_FLOAT_MODE_H

#include <fenv.h>
#include <float.h>
#include <stdint.h>

#include "tests/support/check.h"

// On x86, `long double` is rounded by a control word of its own.
enum {
  DEFAULT_MODE = 0,
  FLOAT_UP = 1,
  LONG_DOUBLE_UP = 2,
  FLOAT_DOWN = 4,
  LONG_DOUBLE_DOWN = 8,
  UPWARD = FLOAT_UP | LONG_DOUBLE_UP,
  DOWNWARD = FLOAT_DOWN | LONG_DOUBLE_DOWN,
#if defined(__SSE__) || defined(__aarch64__)
  FLUSHING = 16,
#else
  FLUSHING = 0,
#endif
  ODD_MODE = UPWARD | FLUSHING,
};

static inline unsigned float_mode(void) {
  volatile float one = 1, tiny = FLT_MIN;
  volatile long double long_one = 1, long_tiny = LDBL_MIN;
  volatile float above = one + tiny, below = one - tiny, subnormal = tiny / 2;
  volatile long double long_above = long_one + long_tiny, long_below = long_one - long_tiny;
  return (above > 1 ? FLOAT_UP : 0) | (long_above > 1 ? LONG_DOUBLE_UP : 0) |
         (below < 1 ? FLOAT_DOWN : 0) | (long_below < 1 ? LONG_DOUBLE_DOWN : 0) |
         (subnormal == 0 ? FLUSHING : 0);
}

static inline void flush_subnormals(void) {
#if defined(__SSE__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8000);
#elif defined(__aarch64__)
  uint64_t control = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  __asm__ volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#endif
}

static inline void set_float_mode(unsigned mode) {
  CHECK(fesetenv(FE_DFL_ENV) == 0);
  if (mode & UPWARD) CHECK(fesetround(FE_UPWARD) == 0);
  if (mode & DOWNWARD) CHECK(fesetround(FE_DOWNWARD) == 0);
  if (mode & FLUSHING) flush_subnormals();
  CHECK(float_mode() == mode);
}

static inline void note_float_mode(void *mode) { *(unsigned *)mode = float_mode(); }

#endif
