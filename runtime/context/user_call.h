/*
 * Calling the user's code, which has to return. Other threads may be working on the stack below
 * it, so the program ends if it is found to have been left in any other way.
 */
#ifndef FILCH_RUNTIME_CONTEXT_USER_CALL_H
#define FILCH_RUNTIME_CONTEXT_USER_CALL_H

#include "deque/atomics/atomics.h"

/*
 * Gives the function that it stands in a personality routine, which an exception has to consult
 * and a backtrace does not. It is no instruction. 0x1b means a 32-bit address relative to itself.
 */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define STOP_UNWINDING() __asm__ volatile(".cfi_personality 0x1b, filch_personality")
#else
/* A frame with no unwind table stops an exception too. gcc may be writing tables by itself. */
#define STOP_UNWINDING() __asm__ volatile("")
#ifndef __clang__
#pragma GCC optimize("no-exceptions", "no-unwind-tables", "no-asynchronous-unwind-tables")
#endif
#endif

/* Link-time optimisation must not inline the callee, whose own `catch` needs its own routine. */
#define OPAQUE(function)              \
  __extension__({                     \
    __auto_type opaque_ = (function); \
    __asm__("" : "+r"(opaque_));      \
    opaque_;                          \
  })

/* Every call of a user's function is one of these. Neither can become a tail call. */
#define CALL_USER(function, ...)   \
  do {                             \
    OPAQUE(function)(__VA_ARGS__); \
    STOP_UNWINDING();              \
  } while (0)

#define ASK_USER(function, ...)                          \
  __extension__({                                        \
    __auto_type answer_ = OPAQUE(function)(__VA_ARGS__); \
    STOP_UNWINDING();                                    \
    answer_;                                             \
  })

/* Aborts. Named for whoever reads the backtrace. */
__attribute__((cold, noinline, noreturn)) void filch_task_was_left_without_returning(void);

/* From now on, the program ends if the calling thread does so inside a context. */
void filch_watch_thread_end(void);

#endif
