/* How state that belongs to the whole process takes part in fork(), finalising and the end. */
#ifndef FILCH_RUNTIME_PROCESS_HOOKS_H
#define FILCH_RUNTIME_PROCESS_HOOKS_H

#include <stdbool.h>
#include <stdint.h>

/* Hooks. They are called in this order, and `before_fork` in the reverse. */
enum filch_module_rank {
  FILCH_MODULE_CPUS,
  FILCH_MODULE_REGISTRY,
  FILCH_MODULE_STALL_WATCH,
  FILCH_MODULE_COMMON_SHUTDOWN,
  FILCH_MODULE_COMMON_EXECUTOR,
  FILCH_MODULE_COMMON_POOL,
  FILCH_MODULE_MONITORS,
  FILCH_MODULE_TIMEOUTS,
  FILCH_MODULE_CALLBACK_POOL,
  FILCH_MODULE_TIMERS,
  FILCH_MODULE_WORKERS,

  FILCH_MODULE_WAITS,
  FILCH_MODULE_HELPERS,
  FILCH_MODULE_LISTENERS,
  FILCH_MODULE_FUTURES,
  FILCH_MODULE_GROUPS,
  FILCH_MODULE_RCU,
  FILCH_MODULE_INHERITANCE,
  FILCH_MODULE_THREADS,
  FILCH_MODULE_COUNT
};

/* Any hook may be NULL, and each is called whether or not the module has been used. */
struct filch_module {
  /* Only for state that the child must read. What it can abandon needs no lock. */
  void (*before_fork)(void);
  void (*in_parent)(void);
  /* On the child's only thread. Starts afresh, locks included; runs no user code and no thread. */
  void (*in_child)(void);

  /* filch_finalise calls every `stop`, to end work, and then every `release`, to free memory. */
  void (*stop)(void);
  void (*release)(void); /* the module can be used again afterwards */

  /* filch_process_is_unattended has become true: wake the threads that sleep with no deadline. */
  void (*unattended)(void);
};

/* Once per rank, at file scope: FILCH_MODULE(TIMERS, .in_child = forget, .stop = stop) */
#define FILCH_MODULE(rank, ...)                                              \
  __attribute__((constructor(101))) static void enrol_##rank(void) {         \
    filch_modules[FILCH_MODULE_##rank] = (struct filch_module){__VA_ARGS__}; \
  }

extern struct filch_module filch_modules[FILCH_MODULE_COUNT] __attribute__((visibility("hidden")));

/* Calls the hooks for filch_finalise. False if that is under way already. */
bool filch_process_finalise(void);
bool filch_process_is_finalising(void);

/* How many forks lie between this process and the one that loaded the library. */
extern uint32_t filch_process_generation __attribute__((visibility("hidden")));

/* For an object that recorded the generation when it was made. Its calls give FILCH_INHERITED. */
static inline bool filch_is_inherited(uint32_t generation) {
  return __builtin_expect(generation != filch_process_generation, 0);
}

/*
 * Whether the host's threads may all have ended, as after pthread_exit in main. The process then
 * lasts as long as the library's do, so those must leave when idle, and start again on demand.
 * Sequentially consistent, and set before the `unattended` hooks are called.
 */
bool filch_process_is_unattended(void);

/* For a thread of the host: an unattended process is attended again until this thread ends. */
void filch_process_attend(void);

#endif
