#include "runtime/scheduler/thread_config.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/status.h"
#include "runtime/os/cpus.h"

filch_status filch_check_thread_count(const char *field, unsigned count) {
  if (count <= FILCH_MAX_WORKERS) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID, "config.%s is %u, above the limit of %u", field, count,
                            FILCH_MAX_WORKERS);
}

filch_status filch_check_stack_size(size_t stack_size) {
  size_t least = (size_t)PTHREAD_STACK_MIN; /* 128 KiB on Arm */
  if (least < FILCH_MIN_STACK_SIZE) least = FILCH_MIN_STACK_SIZE;
  if (!stack_size || (stack_size >= least && stack_size <= FILCH_MAX_STACK_SIZE)) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID, "config.stack_size is %zu, outside %zu to %zu bytes",
                            stack_size, least, FILCH_MAX_STACK_SIZE);
}

filch_status filch_check_name(const char *name) {
  if (!name || strnlen(name, FILCH_MAX_NAME_LENGTH + 1) <= FILCH_MAX_NAME_LENGTH) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID, "config.name is longer than %d bytes",
                            FILCH_MAX_NAME_LENGTH);
}

filch_status filch_check_cpus(const unsigned *cpus, size_t count) {
  if (!cpus != !count) return INVALID("config.cpus and config.cpu_count must be set together");
  long present = count ? sysconf(_SC_NPROCESSORS_CONF) : 0;
  for (size_t i = 0; i < count; i++) {
    if (cpus[i] >= FILCH_MAX_CPUS || (long)cpus[i] >= present) {
      return INVALID("config.cpus[%zu] is %u, but there are %ld CPUs", i, cpus[i], present);
    }
  }
  return FILCH_OK;
}
