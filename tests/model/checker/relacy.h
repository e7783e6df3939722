// Relacy as C sees it: fibres, each with a vector clock, and atomics that follow the C11 model.
#ifndef FILCH_TESTS_MODEL_CHECKER_RELACY_H
#define FILCH_TESTS_MODEL_CHECKER_RELACY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MODEL_THREADS = 8 };

struct relacy_driver {
  // Fibre 0 enters it once for each execution, and ends that by returning. Others never return.
  void (*fibre)(int index);
  // Asked while a load may still pass over a store: true makes it read the one before.
  bool (*reads_older)(void);
  // Asked after each execution.
  bool (*goes_on)(void);
};

void relacy_run(const struct relacy_driver *driver);
void relacy_switch_to(int fibre);

// How much of each thread's past happens before the fibre's next step.
size_t *relacy_clock(int fibre);

// The rest acts as the running fibre. An `order` is one of C11's memory_order values.

// It lasts until the execution ends. NULL if there are too many.
struct relacy_atomic *relacy_make_atomic(uint64_t initial);
uint64_t relacy_newest(const struct relacy_atomic *atomic);
uint64_t relacy_load(struct relacy_atomic *atomic, int order);
void relacy_load_newest(struct relacy_atomic *atomic, int order);
void relacy_store(struct relacy_atomic *atomic, uint64_t value, int order);
void relacy_update(struct relacy_atomic *atomic, uint64_t value, int order);
void relacy_fence(int order);

// As if `fibre` ran a full fence now, between two of the caller's.
void relacy_fence_with(int fibre);

#ifdef __cplusplus
}
#endif

#endif
