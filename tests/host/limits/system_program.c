// A host and a machine that are larger than libc's defaults allow for.
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/support/pools.h"

// glibc takes this out of every thread's stack.
static _Thread_local volatile char large[(size_t)2 << 20];

static int use_stack(void *unused, void **result) {
  volatile char local[FILCH_MIN_STACK_SIZE / 2];
  local[0] = large[0];
  *result = unused;
  return local[0];
}

SCENARIO(threads_start_in_a_program_with_large_thread_locals) {
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.stack_size = FILCH_MIN_STACK_SIZE;
  filch_executor *executor = NULL;
  filch_future *future = NULL;
  CHECK_OK(filch_executor_create(&config, &executor));
  CHECK_OK(filch_schedule(executor, &(filch_callable){.fn = use_stack}, MILLISECOND, &future));
  CHECK_OK(filch_future_get(future, HANG_TIME, NULL));
  filch_future_release(future);
  CHECK_OK(filch_executor_destroy(executor));
}

enum { MANY_CPUS = 4096 };
static bool pretends;

// Like the kernel, it refuses a set that is too small for the machine.
int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpuset) {
  memset(cpuset, 0, size);
  if (!pretends) return syscall(SYS_sched_getaffinity, pid, size, cpuset) < 0 ? -1 : 0;
  if (size < MANY_CPUS / 8) return errno = EINVAL, -1;
  CPU_SET_S(MANY_CPUS - 1, size, cpuset);
  return 0;
}

SCENARIO(an_affinity_is_read_on_a_machine_with_more_than_1024_cpus) {
  pretends = true;
  CHECK(filch_cpu_count() == 1);
}
