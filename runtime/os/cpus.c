#include "runtime/os/cpus.h"

#include <filch/pool.h>
#include <limits.h>
#include <unistd.h>

#include "runtime/os/affinity.h"
#include "runtime/os/cancel_guard.h"
#include "runtime/os/cgroup.h"
#include "runtime/os/clock.h"
#include "runtime/process/hooks.h"

/* Reading the quota takes longer than starting a thread, so pools made together share a reading. */
#define QUOTA_LIFE (20 * MILLISECONDS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned last_quota = UINT_MAX;
static int64_t expiry;

/* A child is often moved to a cgroup of its own at once. */
static void forget_quota(void) {
  pthread_mutex_init(&lock, NULL);
  expiry = 0;
}

FILCH_MODULE(CPUS, .in_child = forget_quota)

struct filch_cpus *filch_cpus_from_list(struct filch_cpus *cpus, const unsigned *list,
                                        size_t count) {
  CPU_ZERO_S(sizeof cpus->set, cpus->set);
  for (size_t i = 0; i < count; i++) CPU_SET_S(list[i], sizeof cpus->set, cpus->set);
  return count ? cpus : NULL;
}

static unsigned recent_quota(void) {
  pthread_mutex_lock(&lock);
  int64_t now = filch_clock_now();
  unsigned quota = now < expiry ? 0 : filch_cgroup_cpu_quota("");
  if (quota) {
    last_quota = quota;
    expiry = now + QUOTA_LIFE;
  }
  quota = last_quota;
  pthread_mutex_unlock(&lock);
  return quota;
}

unsigned filch_cpu_count(void) {
  FILCH_CANCEL_GUARD();
  struct filch_cpus cpus;
  long allowed =
      filch_affinity_refresh(&cpus) ? filch_cpus_size(&cpus) : sysconf(_SC_NPROCESSORS_ONLN);
  unsigned quota = recent_quota();
  if (allowed < 1) return 1;
  return (unsigned)allowed < quota ? (unsigned)allowed : quota;
}

long filch_cpus_present(void) { return sysconf(_SC_NPROCESSORS_CONF); }
