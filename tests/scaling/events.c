#include "tests/scaling/events.h"

#include "runtime/os/barrier.h"
#include "runtime/pool/pool.h"

static atomic_ulong counts[EVENTS];
static atomic_uint cpus = 1;

unsigned long events_so_far(enum event event) { return counts[event]; }

void pretend_cpus(unsigned count) { cpus = count; }

static void count(enum event event) { FETCH_ADD(&counts[event], 1, RELAXED); }

// BUILD lists the same functions for the linker.
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(filch_cpu_count);
WRAP(filch_deque_peek);
WRAP(filch_deque_steal);
WRAP(filch_bitmap_next);
WRAP(filch_futex_wake);
WRAP(filch_barrier);

unsigned __wrap_filch_cpu_count(void) { return cpus; }

enum filch_take __wrap_filch_deque_peek(const struct filch_deque *deque,
                                        struct filch_deque_peek *peek) {
  count(STEAL_ATTEMPT);
  return __real_filch_deque_peek(deque, peek);
}

bool __wrap_filch_deque_steal(struct filch_deque *deque, struct filch_job *job) {
  count(STEAL_ATTEMPT);
  return __real_filch_deque_steal(deque, job);
}

void *__wrap_filch_bitmap_next(struct filch_bitmap_walk *walk) {
  void *member = __real_filch_bitmap_next(walk);
  if (member) count(SLOT_VISIT);
  return member;
}

void __wrap_filch_futex_wake(_Atomic uint32_t *word) {
  count(WAKE_UP);
  __real_filch_futex_wake(word);
}

bool __wrap_filch_barrier(void) {
  count(BARRIER);
  return __real_filch_barrier();
}
