#include "runtime/scheduler/thread_config.h"

#include <pthread.h>
#include <string.h>

#include <stdio.h>
#include "runtime/base/status.h"
#include "runtime/os/cpus.h"
#include "runtime/pool/pool.h"

filch_status filch_check_thread_count(const char *field, unsigned count) {
  if (count <= FILCH_MAX_WORKERS) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID, "config.%s is %u, above the limit of %u", field, count,
                            FILCH_MAX_WORKERS);
}

static filch_status check_stack_size(size_t stack_size) {
  size_t min = (size_t)PTHREAD_STACK_MIN; /* 128 KiB on Arm */
  if (min < FILCH_MIN_STACK_SIZE) min = FILCH_MIN_STACK_SIZE;
  if (!stack_size || (stack_size >= min && stack_size <= FILCH_MAX_STACK_SIZE)) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID, "config.stack_size is %zu, outside %zu to %zu bytes",
                            stack_size, min, FILCH_MAX_STACK_SIZE);
}

static filch_status check_name(const char *name) {
  if (!name || strnlen(name, FILCH_MAX_NAME_LENGTH + 1) <= FILCH_MAX_NAME_LENGTH) return FILCH_OK;
  return filch_fail_because(FILCH_INVALID, "config.name is longer than %d bytes",
                            FILCH_MAX_NAME_LENGTH);
}

static filch_status check_cpus(const unsigned *cpus, size_t count) {
  if (!cpus != !count) return INVALID("config.cpus and config.cpu_count must be set together");
  long present = count ? filch_cpus_present() : 0;
  for (size_t i = 0; i < count; i++) {
    if (cpus[i] >= FILCH_MAX_CPUS || (long)cpus[i] >= present) {
      return INVALID("config.cpus[%zu] is %u, but there are %ld CPUs", i, cpus[i], present);
    }
  }
  return FILCH_OK;
}

filch_status filch_thread_config_check(const struct filch_thread_config *config) {
  filch_status status = check_name(config->name);
  if (!status) status = check_stack_size(config->stack_size);
  return status ? status : check_cpus(config->cpus, config->cpu_count);
}

void filch_thread_config_apply(filch_pool *pool, const struct filch_thread_config *config) {
  struct filch_thread_set *threads = &pool->threads;
  pthread_mutex_init(&threads->name_lock, NULL);
  snprintf(threads->name, sizeof threads->name, "%s", config->name);
  threads->stack_size = config->stack_size ? config->stack_size : FILCH_DEFAULT_STACK_SIZE;
  threads->traits.open_signals = config->open_signals;
  threads->traits.cpus = filch_cpus_from_list(&threads->cpus, config->cpus, config->cpu_count);
}

const char *filch_thread_config_conflict(const filch_pool *pool,
                                         const struct filch_thread_config *config) {
  const struct filch_thread_set *threads = &pool->threads;
  struct filch_cpus cpus;
  if (config->stack_size && config->stack_size != threads->stack_size) return "stack_size";
  if (config->open_signals && config->open_signals != threads->traits.open_signals)
    return "open_signals";
  bool has_cpus = filch_cpus_from_list(&cpus, config->cpus, config->cpu_count);
  return has_cpus && memcmp(&cpus, &threads->cpus, sizeof cpus) != 0 ? "cpus" : NULL;
}
