#include "runtime/os/cpus.h"

#include <filch/pool.h>
#include <unistd.h>

#include "deque/atomics/atomics.h"
#include "runtime/os/cancel_guard.h"
#include "runtime/os/cgroup.h"
#include "runtime/os/clock.h"
#include "runtime/process/hooks.h"

/* Reading the quota takes longer than starting a thread, so pools made together share a reading. */
#define QUOTA_LIFE (20 * MILLISECONDS)

static _Atomic int64_t expiry;

/* A child is often moved to a cgroup of its own at once. */
static void forget_quota(void) { STORE(&expiry, 0, RELAXED); }

FILCH_MODULE(CPUS, .in_child = forget_quota)

bool filch_cpus_of_process(struct filch_cpus *cpus) {
  return sched_getaffinity(getpid(), sizeof cpus->set, cpus->set) == 0;
}

struct filch_cpus *filch_cpus_from_list(struct filch_cpus *cpus, const unsigned *list,
                                        size_t count) {
  CPU_ZERO_S(sizeof cpus->set, cpus->set);
  for (size_t i = 0; i < count; i++) CPU_SET_S(list[i], sizeof cpus->set, cpus->set);
  return count ? cpus : NULL;
}

static unsigned recent_quota(void) {
  static _Atomic unsigned last;
  int64_t now = filch_clock_now();
  if (now < LOAD(&expiry, ACQUIRE)) return LOAD(&last, RELAXED); /* from the store below */
  unsigned quota = filch_cgroup_cpu_quota("");
  STORE(&last, quota, RELAXED);
  STORE(&expiry, now + QUOTA_LIFE, RELEASE); /* to the load above */
  return quota;
}

unsigned filch_cpu_count(void) {
  FILCH_CANCEL_GUARD();
  struct filch_cpus cpus;
  long allowed = filch_cpus_of_process(&cpus) ? CPU_COUNT_S(sizeof cpus.set, cpus.set)
                                              : sysconf(_SC_NPROCESSORS_ONLN);
  unsigned quota = recent_quota();
  if (allowed < 1) return 1;
  return (unsigned)allowed < quota ? (unsigned)allowed : quota;
}

long filch_cpus_present(void) { return sysconf(_SC_NPROCESSORS_CONF); }
