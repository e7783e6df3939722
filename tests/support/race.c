// A thread that is not held uses only relaxed atomics once it has seen the gates, so passing a
// point adds no ordering that could hide a race from ThreadSanitizer.
#include "tests/support/race.h"

#include <pthread.h>
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/latch.h"
#include "tests/support/random.h"

struct race_gate {
  const char *point;
  pthread_t keeper;
  atomic_int vacancies;
  atomic_ulong passes;
  struct latch held, released;
};

static struct race_gate gates[64];
static atomic_uint gate_count;
static atomic_uint delay_rarity;

struct race_gate *race_hold(const char *point, int count) {
  unsigned index = atomic_load(&gate_count);
  CHECK(index < LENGTH(gates));
  gates[index] = (struct race_gate){point, pthread_self(), count, 0, {count}, {1}};
  CHECK(atomic_exchange(&gate_count, index + 1) == index);  // one thread at a time sets gates
  return &gates[index];
}

void race_await_held(struct race_gate *gate) { latch_wait(&gate->held); }

void race_release(struct race_gate *gate) {
  atomic_store(&gate->vacancies, 0);
  latch_arrive(&gate->released);
}

void race_delay_randomly(unsigned rarity) { atomic_store(&delay_rarity, rarity); }

unsigned long race_passes(const char *point) {
  for (unsigned i = 0; i < atomic_load(&gate_count); i++) {
    if (strcmp(gates[i].point, point) == 0) return atomic_load(&gates[i].passes);
  }
  race_hold(point, 0);
  return 0;
}

static void pass(struct race_gate *gate) {
  atomic_fetch_add_explicit(&gate->passes, 1, memory_order_relaxed);
  if (atomic_load_explicit(&gate->vacancies, memory_order_relaxed) <= 0) return;
  if (pthread_equal(gate->keeper, pthread_self())) return;
  if (atomic_fetch_sub(&gate->vacancies, 1) <= 0) return;
  latch_arrive(&gate->held);
  latch_wait(&gate->released);
}

static void dawdle(unsigned rarity) {
  static atomic_uint streams;
  static _Thread_local uint64_t random;
  if (!random) random = random_seed(atomic_fetch_add_explicit(&streams, 1, memory_order_relaxed));
  if (random_below(&random, rarity) != 0) return;
  // A sleep lets in the threads that are waiting for this CPU.
  if (random_below(&random, 4) == 0) {
    sleep_for(MICROSECOND);
  } else {
    spin_for(random_below(&random, 30) * MICROSECOND);
  }
}

void filch_race_point(const char *name);
void filch_race_point(const char *name) {
  unsigned count = atomic_load_explicit(&gate_count, memory_order_acquire);
  for (unsigned i = 0; i < count; i++) {
    if (strcmp(gates[i].point, name) == 0) pass(&gates[i]);
  }
  unsigned rarity = atomic_load_explicit(&delay_rarity, memory_order_relaxed);
  if (rarity != 0) dawdle(rarity);
}
