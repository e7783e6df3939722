#include "tests/support/faults.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

static struct {
  atomic_long requests, first_refused;
} accounts[] = {[MEMORY] = {0, LONG_MAX}, [THREADS] = {0, LONG_MAX}};

long requests_for(enum resource resource) { return accounts[resource].requests; }

void fault_after(enum resource resource, long granted) {
  accounts[resource].first_refused = requests_for(resource) + granted;
}

long fault_clear(enum resource resource) {
  long first_refused = atomic_exchange(&accounts[resource].first_refused, LONG_MAX);
  long refused = requests_for(resource) - first_refused;
  return refused > 0 ? refused : 0;
}

// Relaxed, so that it hides no race from ThreadSanitizer.
static bool grants(enum resource resource) {
  return atomic_fetch_add_explicit(&accounts[resource].requests, 1, memory_order_relaxed) <
         atomic_load_explicit(&accounts[resource].first_refused, memory_order_relaxed);
}

// suite.bzl lists the same functions for the linker.
#define WRAP(type, name, parameters, arguments, resource, refusal) \
  type __real_##name parameters;                                   \
  type __wrap_##name parameters;                                   \
  type __wrap_##name parameters { return grants(resource) ? __real_##name arguments : (refusal); }

WRAP(void *, malloc, (size_t size), (size), MEMORY, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), MEMORY, NULL)
WRAP(void *, realloc, (void *block, size_t size), (block, size), MEMORY, NULL)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), MEMORY, NULL)
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*start)(void *), void *arg),
     (thread, attributes, start, arg), THREADS, EAGAIN)
