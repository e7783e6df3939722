#include "runtime/scheduler/lifecycle.h"

#include <filch/blocking.h>
#include <stdlib.h>

#include "runtime/base/sized_struct.h"
#include "runtime/os/barrier.h"
#include "runtime/os/memory.h"
#include "runtime/pool/external.h"
#include "runtime/pool/phase.h"
#include "runtime/pool/spares.h"
#include "runtime/pool/stall_watch.h"
#include "runtime/pool/threads.h"
#include "runtime/pool/trim.h"
#include "runtime/pool/wait.h"
#include "runtime/rcu/rcu.h"
#include "runtime/scheduler/common_pool.h"
#include "runtime/scheduler/registry.h"
#include "runtime/scheduler/sleep.h"
#include "runtime/scheduler/worker_loop.h"
#include "runtime/sources/posted.h"

/* The largest holds what piles up while a worker wakes, and still fits a CPU's own cache. */
#define MIN_RING CAPACITY(256, 2)
#define MIN_POSTED CAPACITY(32, 2)
#define MAX_RING CAPACITY(16384, 4)

/* 0.1.0 already took a config that ends before `open_signals`. */
static const struct filch_sized_struct sized_config =
    FILCH_SIZED_STRUCT("config", filch_pool_config, FILCH_POOL_CONFIG_INIT, name);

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
  filch_thread_config_apply(pool, config);
  pthread_mutex_init(&pool->lock, NULL);
  atomic_init(&pool->spares.cap, FILCH_DEFAULT_MAX_SPARES);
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
  made->threads.thread_start = config->thread_start;
  made->threads.thread_exit = config->thread_exit;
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
  if (filch_pool_is_common(pool)) {
    return filch_fail_because(FILCH_INVALID, "the common pool cannot be destroyed");
  }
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
    return filch_fail_because(FILCH_INVALID, "max_spares is %u, above the limit of %u", max_spares,
                              FILCH_MAX_WORKERS);
  }
  if (filch_pool_client(pool) && !filch_pool_is_common(pool)) {
    return filch_fail_because(FILCH_INVALID, "an executor's spares are set in its config");
  }
  filch_spares_configure(pool, max_spares, stall_watch);
  return FILCH_OK;
}
