#include "runtime/os/barrier.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/os/cancel_guard.h"
#include "runtime/os/clock.h"
#include "runtime/os/futex.h"
#include "runtime/os/thread.h"

/* A tick of the slowest kernel, and thousands of times longer than a CPU holds back a store. */
#define DRAIN_TIME (10 * MILLISECONDS)

_Atomic bool filch_barrier_is_refused; /* set by any thread that the kernel refuses */

static bool membarrier(int command) {
  if (!filch_barrier_works()) return false;
  int callers_errno = errno;
  bool done = syscall(SYS_membarrier, command, 0, 0) == 0;
  errno = callers_errno;
  if (!done) STORE(&filch_barrier_is_refused, true, SEQ_CST); /* against filch_barrier_works */
  return done;
}

void filch_barrier_prepare(void) { membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED); }

bool filch_barrier(void) { return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED); }

static bool move_to(const struct filch_cpus *cpus) {
  return sched_setaffinity(0, sizeof cpus->set, cpus->set) == 0;
}

/* Running on a CPU switches out whichever thread was there, and a switch is a full barrier. */
static void *visit_every_cpu(void *success) {
  struct filch_cpus allowed;
  memset(&allowed, 0xff, sizeof allowed); /* the kernel cuts it down to the process's cpuset */
  if (!move_to(&allowed) || sched_getaffinity(0, sizeof allowed.set, allowed.set) != 0) return NULL;
  for (size_t cpu = 0; cpu < FILCH_MAX_CPUS; cpu++) {
    if (!CPU_ISSET_S(cpu, sizeof allowed.set, allowed.set)) continue;
    struct filch_cpus one = {0};
    CPU_SET_S(cpu, sizeof one.set, one.set);
    if (!move_to(&one)) return NULL;
  }
  return success;
}

void filch_barrier_slowly(void) {
  FILCH_CANCEL_GUARD();
  atomic_thread_fence(SEQ_CST); /* the caller's own part of the barrier */
  /* On a thread of its own, since others may read or inherit the caller's affinity meanwhile. */
  pthread_t visitor;
  void *visited = NULL;
  if (filch_thread_start(&visitor, FILCH_SERVICE_STACK, NULL, visit_every_cpu, &visitor) == 0) {
    pthread_join(visitor, &visited);
  }
  if (!visited) filch_os_sleep(DRAIN_TIME);
}
