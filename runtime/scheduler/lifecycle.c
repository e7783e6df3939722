#include "runtime/pool/pool.h"

#include <filch/blocking.h>
#include <stdlib.h>

#include "runtime/base/sized_struct.h"
#include "runtime/group/group.h"
#include "runtime/os/barrier.h"
#include "runtime/os/memory.h"
#include "runtime/pool/external.h"
#include "runtime/pool/idle.h"
#include "runtime/pool/stall_watch.h"
#include "runtime/rcu/rcu.h"
#include "runtime/scheduler/thread_config.h"

/* The largest holds what piles up while a worker wakes, and still fits a CPU's own cache. */
#define LEAST_RING CAPACITY(256, 2)
#define LEAST_PIECES CAPACITY(32, 2)
#define MOST_RING CAPACITY(16384, 4)

/* 0.1.0 already took a config that ends before `open_signals`. */
static const struct filch_sized_struct sized_config =
    FILCH_SIZED_STRUCT("config", filch_pool_config, FILCH_POOL_CONFIG_INIT, name);
static const struct filch_sized_struct sized_counters = FILCH_SIZED_STRUCT(
    "counters", filch_worker_counters, FILCH_WORKER_COUNTERS_INIT, outside_tasks);

static _Atomic uint64_t pools_made;

void filch_pool_renew_serial(filch_pool *pool) {
  /* Against a group that lists itself and then looks at the serial. */
  STORE(&pool->serial, FETCH_ADD(&pools_made, 1, RELAXED) + 1, SEQ_CST);
}

void filch_pool_init(filch_pool *pool, const char *name, size_t stack_size) {
  filch_barrier_prepare();
  filch_queue_init(&pool->queue, LEAST_RING, MOST_RING, &filch_rcu);
  filch_queue_close(&pool->queue);
  filch_queue_init(&pool->pieces, LEAST_PIECES, MOST_RING, &filch_rcu);
  filch_sampler_init(pool);
  filch_pool_renew_serial(pool);
  atomic_init(&pool->pins, 1);
  pool->generation = filch_process_generation;
  pool->cpus = filch_cpu_count();
  filch_crew_init(&pool->crew, name, stack_size ? stack_size : FILCH_DEFAULT_STACK_SIZE);
  pthread_mutex_init(&pool->lock, NULL);
  atomic_init(&pool->spares.cap, FILCH_DEFAULT_MAX_SPARES);
}

void filch_pool_finish(filch_pool *pool) {
  filch_stall_watch_set(pool, false);
  filch_crew_destroy(pool);
  filch_guests_destroy(pool);
  filch_roster_destroy(&pool->workers);
  filch_roster_destroy(&pool->lanes);
  filch_queue_destroy(&pool->queue);
  filch_queue_destroy(&pool->pieces);
  pthread_mutex_destroy(&pool->lock);
}

void filch_pool_pin(filch_pool *pool) {
  if (!filch_pool_is_common(pool)) FETCH_ADD(&pool->pins, 1, RELAXED);
}

bool filch_pool_try_pin(filch_pool *pool) {
  if (filch_pool_is_common(pool)) return true;
  size_t pins = LOAD(&pool->pins, RELAXED);
  while (pins > 0 && !CAS(&pool->pins, &pins, pins + 1, RELAXED, RELAXED)) {
  }
  return pins > 0;
}

void filch_pool_unpin(filch_pool *pool) {
  if (filch_pool_is_common(pool) || filch_pool_is_inherited(pool)) return;
  if (FETCH_SUB(&pool->pins, 1, ACQ_REL) > 1) return; /* every use comes before the last */
  filch_pool_finish(pool);
  struct filch_front *front = filch_pool_front(pool);
  if (front) {
    front->dispose(front);
  } else {
    free(pool);
  }
}

void filch_pool_disinherit(filch_pool *pool) {
  filch_queue_close(&pool->queue);
  STORE(&pool->hands_off, false, RELAXED);
  STORE(&pool->guests, NULL, RELAXED);
  filch_pool_renew_serial(pool);
  struct filch_front *front = filch_pool_front(pool);
  if (front) front->disinherit(front);
}

filch_status filch_pool_check_own(const filch_pool *pool) {
  return filch_pool_is_inherited(pool) ? filch_fail(FILCH_INHERITED) : FILCH_OK;
}

static void stop_and_free(filch_pool *pool) {
  filch_crew_close(pool);
  filch_crew_await_end(pool);
  filch_groups_close(pool);
  filch_pool_unpin(pool);
}

static filch_status check_config(const filch_pool_config *config) {
  filch_status status = filch_check_thread_count("workers", config->workers);
  if (!status) status = filch_check_stack_size(config->stack_size);
  if (!status) status = filch_check_name(config->name);
  if (!status) status = filch_check_cpus(config->cpus, config->cpu_count);
  return status;
}

static filch_status create(const filch_pool_config *config, filch_pool **pool) {
  filch_status status = check_config(config);
  if (status) return status;

  filch_pool *made = filch_allocate_lines(sizeof *made);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  filch_pool_init(made, config->name ? config->name : "filch", config->stack_size);
  made->crew.traits.open_signals = config->open_signals;
  made->crew.traits.cpus = filch_cpus_from_list(&made->crew.cpus, config->cpus, config->cpu_count);
  made->crew.thread_start = config->thread_start;
  made->crew.thread_exit = config->thread_exit;
  made->crew.user = config->user;
  struct filch_crew_limits limits =
      filch_pool_fixed_size(config->workers ? config->workers : filch_pool_default_workers(made));
  filch_crew_set_limits(made, &limits);
  status = filch_crew_hire_core(made);
  if (status) {
    unsigned started = LOAD(&made->crew.size, RELAXED);
    size_t stack_size = made->crew.stack_size;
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
  filch_guests_await(pool);
  filch_idle_await_quiet(pool);
  filch_registry_remove(pool);
  stop_and_free(pool);
  return FILCH_OK;
}

unsigned filch_pool_workers(const filch_pool *pool) {
  return LOAD(&filch_pool_or_default(pool)->crew.core, RELAXED);
}

filch_status filch_pool_worker_counters(const filch_pool *pool, unsigned worker,
                                        filch_worker_counters *counters) {
  if (!counters) return filch_fail_null("counters");
  pool = filch_pool_or_default(pool);
  if (filch_pool_check_own(pool)) return FILCH_INHERITED;
  const struct filch_worker *found = filch_roster_at(&pool->workers, worker);
  if (!found) return filch_fail_because(FILCH_INVALID, "the pool has no worker %u", worker);
  filch_worker_counters whole = {.steals = LOAD(&found->steals, RELAXED),
                                 .sleeps = LOAD(&found->sleeps, RELAXED),
                                 .outside_tasks = LOAD(&found->outside_tasks, RELAXED)};
  return filch_sized_write(&sized_counters, counters, &whole);
}
