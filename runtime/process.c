#include "runtime/process.h"

#include <pthread.h>
#include <stddef.h>

#include "deque/atomics.h"

uint32_t filch_process_generation;

static const struct filch_module *modules[FILCH_MODULE_COUNT];
static _Atomic bool is_unattended;

void filch_process_enrol(enum filch_module_rank rank, const struct filch_module *module) {
  modules[rank] = module;
}

#define CALL_HOOK(rank, hook) \
  (modules[rank] && modules[rank]->hook ? modules[rank]->hook() : (void)0)

static void before_fork(void) {
  for (size_t rank = FILCH_MODULE_COUNT; rank-- > 0;) CALL_HOOK(rank, before_fork);
}

static void in_parent(void) {
  for (size_t rank = 0; rank < FILCH_MODULE_COUNT; rank++) CALL_HOOK(rank, in_parent);
}

static void in_child(void) {
  filch_process_generation++;
  for (size_t rank = 0; rank < FILCH_MODULE_COUNT; rank++) CALL_HOOK(rank, in_child);
}

bool filch_process_is_unattended(void) { return LOAD(&is_unattended, SEQ_CST); }

/* Early, so that the host's own fork handlers run outside these and may use the library. */
__attribute__((constructor(101))) static void on_load(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}
