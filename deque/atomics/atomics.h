/*
 * The one seam through which the library gets its atomics, and tests get their hooks. The model
 * checker supplies the standard functions that these macros name; see tests/model/README.md.
 */
#ifndef FILCH_DEQUE_ATOMICS_ATOMICS_H
#define FILCH_DEQUE_ATOMICS_ATOMICS_H

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "deque/atomics/tsan.h"

/*
 * An update whose protocol is argued from one total order is SEQ_CST even if ACQ_REL would pass the
 * tests, since x86-64 and AArch64 use one instruction for both. In comments, a release is "to" its
 * partner, an acquire is "from" it, and two sides that each write and then read are "against".
 */
#define RELAXED memory_order_relaxed
#define ACQUIRE memory_order_acquire
#define RELEASE memory_order_release
#define ACQ_REL memory_order_acq_rel
#define SEQ_CST memory_order_seq_cst

#define LOAD(object, order) TOLD(atomic_load_explicit, object, RELAXED, order, order)
#define STORE(object, value, order) TOLD_STORE(atomic_store_explicit, object, order, value, order)
#define UPDATE(operation, object, value, order) TOLD(operation, object, order, order, value, order)
#define EXCHANGE(object, value, order) UPDATE(atomic_exchange_explicit, object, value, order)
#define FETCH_ADD(object, value, order) UPDATE(atomic_fetch_add_explicit, object, value, order)
#define FETCH_SUB(object, value, order) UPDATE(atomic_fetch_sub_explicit, object, value, order)
#define FETCH_OR(object, value, order) UPDATE(atomic_fetch_or_explicit, object, value, order)
#define FETCH_AND(object, value, order) UPDATE(atomic_fetch_and_explicit, object, value, order)
#define CAS(object, expected, desired, success, failure)         \
  TOLD(atomic_compare_exchange_strong_explicit, object, success, \
       filch_tsan_either(success, failure), expected, desired, success, failure)

/* For hot paths that receive no data: the same ordering, but ThreadSanitizer is not told. */
#define GLANCE(object, order) atomic_load_explicit(object, order)
#define QUIET_CAS(object, expected, desired, success, failure) \
  atomic_compare_exchange_strong_explicit(object, expected, desired, success, failure)

/* Adds one to a counter that only this thread writes. */
#define COUNT(counter) STORE(counter, LOAD(counter, RELAXED) + 1, RELAXED)

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define CACHE_LINE 64

/*
 * Initial-exec is one load, but dlopen must then fit all of the module's thread-locals into a small
 * reserve. So code that may end up in a plugin calls the loader, and the linker of a program turns
 * that call back into a load. On x86-64, TLS descriptors would be cheaper, but before glibc 2.40
 * their first use on a thread can overwrite vector registers.
 */
#if defined(FILCH_SHARED_LIBRARY)
#define FILCH_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#elif defined(__PIC__) && !defined(__PIE__)
#define FILCH_THREAD_LOCAL _Thread_local __attribute__((tls_model("local-dynamic")))
#else
#define FILCH_THREAD_LOCAL _Thread_local
#endif

/* Marks a place where a thread's pause matters. Tests supply the function and pause there. */
#ifdef FILCH_RACE_POINTS
void filch_race_point(const char *name);
#define RACE_POINT(name) filch_race_point(name)
#else
#define RACE_POINT(name) ((void)0)
#endif

/* A size or a count, and the small one under which the model checker reaches what lies past it. */
#ifdef FILCH_MODEL
#define CAPACITY(shipped, modelled) (modelled)
#else
#define CAPACITY(shipped, modelled) (shipped)
#endif

static inline void filch_prefetch_to_write(const void *address) {
#if defined(__x86_64__)
  /* Compilers emit this only when told of a newer CPU, though older ones just ignore it. */
  __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
  __builtin_prefetch(address, 1);
#endif
}

static inline void filch_cpu_relax(void) {
#if defined(FILCH_MODEL)
  model_pause();
#elif defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb" ::: "memory");
#endif
}

#endif
