#include "runtime/scheduler/lifecycle.h"

#include <filch/blocking.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/sized_struct.h"
#include "runtime/os/barrier.h"
#include "runtime/os/memory.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/external.h"
#include "runtime/pool/phase.h"
#include "runtime/pool/stall_watch.h"
#include "runtime/pool/threads.h"
#include "runtime/pool/trim.h"
#include "runtime/pool/wait.h"
#include "runtime/rcu/rcu.h"
#include "runtime/scheduler/idle.h"
#include "runtime/scheduler/registry.h"
#include "runtime/sources/posted.h"

/* The largest holds what piles up while a worker wakes, and still fits a CPU's own cache. */
#define MIN_RING CAPACITY(256, 2)
#define MIN_POSTED CAPACITY(32, 2)
#define MAX_RING CAPACITY(16384, 4)

/* The smallest config that is accepted ends with `name`. */
static const struct filch_sized_struct sized_config =
    FILCH_SIZED_STRUCT("config", filch_pool_config, FILCH_POOL_CONFIG_INIT, name);

filch_status filch_check_thread_count(const char *field, unsigned count) {
  if (count <= FILCH_MAX_WORKERS) return FILCH_OK;
  return INVALID("config.%s is %u, above the limit of %u", field, count, FILCH_MAX_WORKERS);
}

static filch_status check_stack_size(size_t stack_size) {
  size_t min = (size_t)PTHREAD_STACK_MIN; /* 128 KiB on Arm */
  if (min < FILCH_MIN_STACK_SIZE) min = FILCH_MIN_STACK_SIZE;
  if (!stack_size || (stack_size >= min && stack_size <= FILCH_MAX_STACK_SIZE)) return FILCH_OK;
  return INVALID("config.stack_size is %zu, outside %zu to %zu bytes", stack_size, min,
                 FILCH_MAX_STACK_SIZE);
}

static filch_status check_name(const char *name) {
  if (!name || strnlen(name, FILCH_MAX_NAME_LENGTH + 1) <= FILCH_MAX_NAME_LENGTH) return FILCH_OK;
  return INVALID("config.name is longer than %d bytes", FILCH_MAX_NAME_LENGTH);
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

static void supply_fork(filch_pool *pool) { filch_supply(pool, FILCH_DEMAND_PIECE); }

static void free_unpinned(struct filch_home *home) {
  filch_pool *pool = filch_pool_of_home(home);
  if (filch_pool_is_inherited(pool)) return;
  filch_pool_finish(pool);
  struct filch_client *client = filch_pool_client(pool);
  if (client) {
    client->dispose(client);
  } else {
    free(pool);
  }
}

void filch_pool_init(filch_pool *pool, const struct filch_thread_config *config) {
  filch_barrier_prepare();
  filch_queue_init(&pool->queue, MIN_RING, MAX_RING, &filch_rcu);
  filch_queue_close(&pool->queue);
  filch_queue_init(&pool->posted, MIN_POSTED, MAX_RING, &filch_rcu);
  filch_sampler_init(&pool->sampler, &pool->queue);
  pool->scheduler = &filch_scheduler;
  pool->arena.on_work = supply_fork;
  pool->arena.wait = filch_wait_in_join;
  filch_pool_renew_serial(pool);
  atomic_init(&pool->home.pins, 1);
  pool->home.free = free_unpinned;
  pool->generation = filch_process_generation;
  filch_cpu_watch_count();
  pthread_mutex_init(&pool->lock, NULL);
  atomic_init(&pool->spares.cap, FILCH_DEFAULT_MAX_SPARES);

  struct filch_thread_set *threads = &pool->threads;
  pthread_mutex_init(&threads->name_lock, NULL);
  snprintf(threads->name, sizeof threads->name, "%s", config->name);
  threads->stack_size = config->stack_size ? config->stack_size : FILCH_DEFAULT_STACK_SIZE;
  threads->traits.open_signals = config->open_signals;
  threads->traits.cpus = filch_cpus_from_list(&threads->cpus, config->cpus, config->cpu_count);
}

void filch_pool_finish(filch_pool *pool) {
  filch_stall_watch_set(pool, false);
  filch_threads_destroy(pool);
  filch_externals_destroy(pool);
  filch_bitmap_destroy(&pool->workers);
  filch_bitmap_destroy(&pool->arena.slots);
  filch_queue_destroy(&pool->queue);
  filch_queue_destroy(&pool->posted);
  pthread_mutex_destroy(&pool->lock);
}

void filch_pool_set_client(filch_pool *pool, struct filch_client *client) {
  if (!filch_pool_is_common(pool)) pool->is_executors = true;
  STORE(&pool->client, client, RELEASE); /* to filch_pool_client */
}

void filch_pool_await_stop(filch_pool *pool) {
  filch_pool_join(pool);
  /* Pieces are left only if no thread could be started for them. */
  for (struct filch_job job; filch_posted_pop(pool, &job);) job.fn(job.arg);
  filch_trim_groups(pool, true);
}

static void stop_and_free(filch_pool *pool) {
  filch_pool_close(pool);
  filch_pool_await_stop(pool);
  filch_pool_unpin(pool);
}

static filch_status create(const filch_pool_config *config, filch_pool **pool) {
  struct filch_thread_config thread_config = FILCH_THREAD_CONFIG_OF(config, "filch");
  filch_status status = filch_check_thread_count("workers", config->workers);
  if (!status) status = filch_thread_config_check(&thread_config);
  if (status) return status;

  filch_pool *made = filch_allocate_lines(sizeof *made);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  filch_pool_init(made, &thread_config);
  made->threads.hooks[FILCH_THREAD_STARTED] = config->thread_start;
  made->threads.hooks[FILCH_THREAD_LEAVING] = config->thread_exit;
  made->threads.user = config->user;
  struct filch_thread_limits limits = filch_pool_fixed_size(
      config->workers ? config->workers : filch_default_workers(filch_cpus_seen()));
  filch_threads_set_limits(made, &limits);
  status = filch_threads_start_core(made);
  if (status) {
    unsigned started = LOAD(&made->threads.size, RELAXED);
    size_t stack_size = made->threads.stack_size;
    stop_and_free(made);
    return filch_fail_because(status, "%s: worker %u of config.workers %u, with stack_size %zu",
                              filch_status_text(status), started + 1, limits.core, stack_size);
  }
  filch_idle_await_quiet(made); /* so that every worker is up, and has its name */
  filch_registry_add(made);
  *pool = made;
  return FILCH_OK;
}

filch_status filch_pool_create(const filch_pool_config *config, filch_pool **pool) {
  if (!pool) return filch_fail_null("pool");
  filch_pool_config whole;
  filch_status status = filch_sized_read(&sized_config, config, &whole);
  return status ? status : create(&whole, pool);
}

filch_status filch_pool_destroy(filch_pool *pool) {
  if (!pool) return FILCH_OK;
  if (filch_pool_is_common(pool)) return INVALID("the common pool cannot be destroyed");
  if (filch_pool_check_own(pool)) return FILCH_INHERITED;
  if (pool->is_executors) return INVALID("an executor's pool ends with filch_executor_destroy");
  if (filch_caller_holds_up(pool)) {
    return filch_fail_because(FILCH_WOULD_DEADLOCK, "a pool cannot be destroyed by its own task");
  }
  /* Every worker stays until the last task is done, since that one may still share its work. */
  filch_externals_await(pool);
  filch_idle_await_quiet(pool);
  filch_registry_remove(pool);
  stop_and_free(pool);
  return FILCH_OK;
}

filch_status filch_pool_set_spares(filch_pool *pool, unsigned max_spares, bool stall_watch) {
  pool = filch_pool_or_default(pool);
  if (filch_pool_check_own(pool)) return FILCH_INHERITED;
  if (max_spares > FILCH_MAX_WORKERS) {
    return INVALID("max_spares is %u, above the limit of %u", max_spares, FILCH_MAX_WORKERS);
  }
  if (pool->is_executors) return INVALID("an executor's spares are set in its config");
  filch_spares_configure(pool, max_spares, stall_watch);
  return FILCH_OK;
}
