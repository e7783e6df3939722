/* A thread's rounding, traps and flushing of subnormals. <fenv.h> would bring in libm. */
#ifndef FILCH_RUNTIME_OS_FLOAT_MODE_H
#define FILCH_RUNTIME_OS_FLOAT_MODE_H

#include <fpu_control.h>
#include <stdint.h>

/* A state is a mode and, where one register holds both, the exceptions that have been raised. */
typedef uint32_t filch_float_state;

#ifdef __SSE__

/* MXCSR is in the low half, and the x87's control word, for long double, in the high. */
#define FILCH_DEFAULT_FLOAT_MODE ((filch_float_state)_FPU_DEFAULT << 16 | 0x1f80)
#define FILCH_FLOAT_EXCEPTIONS 0x3fU

/* On AMD's CPUs this takes some 20 cycles, and setting the state that is in force takes 3. */
static inline filch_float_state filch_float_state_get(void) {
  uint32_t sse;
  uint16_t x87;
  __asm__ volatile("stmxcsr %0\nfnstcw %1" : "=m"(sse), "=m"(x87));
  return (filch_float_state)x87 << 16 | (sse & 0xffff);
}

static inline void filch_float_state_set(filch_float_state state) {
  uint32_t sse = state & 0xffff;
  uint16_t x87 = (uint16_t)(state >> 16);
  /* Turning on a trap would otherwise raise an exception that was noted long ago. */
  if (__builtin_expect(~x87 & FILCH_FLOAT_EXCEPTIONS, 0)) __asm__ volatile("fnclex");
  __asm__ volatile("ldmxcsr %0\nfldcw %1" : : "m"(sse), "m"(x87));
}

#else

#define FILCH_DEFAULT_FLOAT_MODE ((filch_float_state)_FPU_DEFAULT)
#define FILCH_FLOAT_EXCEPTIONS 0U

#if defined(__aarch64__) && defined(__clang__)
typedef uint64_t filch_float_control; /* it wants an operand as wide as the register */
#else
typedef fpu_control_t filch_float_control;
#endif

static inline filch_float_state filch_float_state_get(void) {
  filch_float_control control;
  _FPU_GETCW(control);
  return (filch_float_state)control;
}

/* Writing the register stalls the CPU, and reading it does not. */
static inline void filch_float_state_set(filch_float_state state) {
  filch_float_control control = state;
  if (filch_float_state_get() != state) _FPU_SETCW(control);
}

#endif

static inline filch_float_state filch_float_mode_get(void) {
  return filch_float_state_get() & ~FILCH_FLOAT_EXCEPTIONS;
}

#endif
