/*
 * ThreadSanitizer sees no atomics in a library that was built without it, and would report every
 * hand-over as a race. So each atomic that releases or acquires also tells it, if it is there.
 */
#ifndef FILCH_DEQUE_ATOMICS_TSAN_H
#define FILCH_DEQUE_ATOMICS_TSAN_H

#include <stdatomic.h>
#include <stdbool.h>

/* These exist only in a program that runs under it. */
__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);

#if defined(__SANITIZE_THREAD__) || defined(FILCH_MODEL)
#define TSAN_SEES_ATOMICS
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define TSAN_SEES_ATOMICS
#endif
#endif

#ifdef TSAN_SEES_ATOMICS

static inline bool filch_tsan_must_be_told(void) { return false; }

#define TOLD_STORE(operation, object, order, ...) operation(object, __VA_ARGS__)
#define TOLD(operation, object, releases, acquires, ...) operation(object, __VA_ARGS__)

#else

static inline bool filch_tsan_must_be_told(void) { return __tsan_release != 0; }

#if defined(__x86_64__) && defined(__LP64__)
/*
 * A call that the compiler knows of makes each function save registers, even if it is never made,
 * and those stores delay the atomics. This one goes through tsan.c, which saves them all.
 */
#define TELL_TSAN(hook, object)                                                     \
  __asm__ volatile __inline__(".weak " #hook                                        \
                              "\n"                                                  \
                              "cmpq $0, " #hook                                     \
                              "@GOTPCREL(%%rip)\n"                                  \
                              "jne 1f\n"                                            \
                              "2: .pushsection .text.filch_tsan, \"ax\"\n"          \
                              "1: lea -128(%%rsp), %%rsp\n" /* past the red zone */ \
                              "push %0\n"                                           \
                              "push " #hook                                         \
                              "@GOTPCREL(%%rip)\n"                                  \
                              "call filch_tsan_call\n"                              \
                              "lea 144(%%rsp), %%rsp\n"                             \
                              "jmp 2b\n"                                            \
                              ".popsection"                                         \
                              :                                                     \
                              : "r"(object)                                         \
                              : "cc", "memory")
#else
#define TELL_TSAN(hook, object) (__builtin_expect(!(hook), 1) ? (void)0 : (hook)((void *)(object)))
#endif

#define TSAN_INLINE static inline __attribute__((always_inline))

TSAN_INLINE void filch_tsan_release(const void *object, memory_order order) {
  if (order == memory_order_relaxed || order == memory_order_acquire) return;
  TELL_TSAN(__tsan_release, object);
}

TSAN_INLINE void filch_tsan_acquire(const void *object, memory_order order) {
  if (order == memory_order_relaxed || order == memory_order_release) return;
  TELL_TSAN(__tsan_acquire, object);
}

/* How a compare-and-swap acquires, whichever way it goes. */
TSAN_INLINE memory_order filch_tsan_either(memory_order success, memory_order failure) {
  return failure == memory_order_relaxed ? success : failure;
}

/* The names are numbered because these macros nest. */
#define NUMBERED(name, number) name##number

#define TOLD_STORE(...) TOLD_STORE_(__COUNTER__, __VA_ARGS__)
#define TOLD_STORE_(n, operation, object, order, ...) \
  __extension__({                                     \
    __auto_type NUMBERED(object_, n) = (object);      \
    filch_tsan_release(NUMBERED(object_, n), order);  \
    operation(NUMBERED(object_, n), __VA_ARGS__);     \
  })

#define TOLD(...) TOLD_(__COUNTER__, __VA_ARGS__)
#define TOLD_(n, operation, object, releases, acquires, ...)                         \
  __extension__({                                                                    \
    __auto_type NUMBERED(object_, n) = (object);                                     \
    filch_tsan_release(NUMBERED(object_, n), releases);                              \
    __auto_type NUMBERED(result_, n) = operation(NUMBERED(object_, n), __VA_ARGS__); \
    filch_tsan_acquire(NUMBERED(object_, n), acquires);                              \
    NUMBERED(result_, n);                                                            \
  })

#endif

#endif
