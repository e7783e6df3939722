/* Checking the config of a pool's threads, making the pool, and taking it down. */
#ifndef FILCH_RUNTIME_SCHEDULER_LIFECYCLE_H
#define FILCH_RUNTIME_SCHEDULER_LIFECYCLE_H

#include "runtime/pool/pool.h"

struct filch_thread_config {
  const char *name;
  size_t stack_size; /* these three are fixed once the pool exists; zeroes give the defaults */
  filch_signal_set open_signals;
  const unsigned *cpus;
  size_t cpu_count;
};

/* A pool's public config and an executor's have the same names for these. */
#define FILCH_THREAD_CONFIG_OF(config, default_name)                                          \
  ((struct filch_thread_config){(config)->name ? (config)->name : (default_name),             \
                                (config)->stack_size, (config)->open_signals, (config)->cpus, \
                                (config)->cpu_count})

/* These name the field at fault. */
filch_status filch_check_thread_count(const char *field, unsigned count);
filch_status filch_thread_config_check(const struct filch_thread_config *config);

/* The name of a fixed field that `config` would change, or NULL. */
const char *filch_thread_config_conflict(const filch_pool *pool,
                                         const struct filch_thread_config *config);

extern const struct filch_scheduler filch_scheduler; /* in worker_loop.c */

/* Makes zeroed memory a pool with no workers and no limits yet. Allocates nothing. */
void filch_pool_init(filch_pool *pool, const struct filch_thread_config *config);

/* Any pool but the common one must have no thread yet, and then ends when its client does. */
void filch_pool_set_client(filch_pool *pool, struct filch_client *client);

/* After closing. Returns once its threads are gone and all its work is done. */
void filch_pool_await_stop(filch_pool *pool);

/* Then frees all but the struct itself. The last unpin does this. */
void filch_pool_finish(filch_pool *pool);

#endif
