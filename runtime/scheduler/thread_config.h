/* What a pool's threads are like. */
#ifndef FILCH_RUNTIME_SCHEDULER_THREAD_CONFIG_H
#define FILCH_RUNTIME_SCHEDULER_THREAD_CONFIG_H

#include <filch/pool.h>

struct filch_thread_config {
  const char *name;
  size_t stack_size; /* these three are fixed once the pool exists; zeroes give the defaults */
  filch_signal_set open_signals;
  const unsigned *cpus;
  size_t cpu_count;
};

/* A pool's public config and an executor's have the same names for these. */
#define FILCH_THREAD_CONFIG_OF(config, default_name) ((struct filch_thread_config){(config)->name ? (config)->name : (default_name), (config)->stack_size, (config)->open_signals, (config)->cpus, (config)->cpu_count})

/* These name the field at fault. */
filch_status filch_check_thread_count(const char *field, unsigned count);
filch_status filch_thread_config_check(const struct filch_thread_config *config);

void filch_thread_config_apply(filch_pool *pool, const struct filch_thread_config *config);

/* The name of a fixed field that `config` would change, or NULL. */
const char *filch_thread_config_conflict(const filch_pool *pool, const struct filch_thread_config *config);

#endif
