#include "runtime/os/barrier.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "deque/atomics.h"

static _Atomic bool refused;

static bool membarrier(int command) {
  if (!filch_barrier_works()) return false;
  int callers_errno = errno;
  bool done = syscall(SYS_membarrier, command, 0, 0) == 0;
  errno = callers_errno;
  if (!done) STORE(&refused, true, RELAXED);
  return done;
}

void filch_barrier_prepare(void) { membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED); }

bool filch_barrier(void) { return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED); }

bool filch_barrier_works(void) { return !LOAD(&refused, RELAXED); }
