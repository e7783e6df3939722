/* Pools of workers, and the calls that need no macros. */
#ifndef FILCH_POOL_H
#define FILCH_POOL_H

#include <filch/base.h>
#include <filch/process.h>

/**
 * A set of workers that steal from each other. Wherever a pool is asked for, NULL means the calling
 * task's pool, or the common pool outside a task. After `fork()`, calls on a parent's pool give
 * `FILCH_INHERITED`, and those that cannot fail run on the caller.
 */
typedef struct filch_pool filch_pool;

#define FILCH_MAX_WORKERS 32767U
#define FILCH_MIN_STACK_SIZE ((size_t)64 << 10)
#define FILCH_MAX_STACK_SIZE ((size_t)1 << 30)
#define FILCH_DEFAULT_STACK_SIZE ((size_t)8 << 20)
#define FILCH_MAX_NAME_LENGTH 63

/** Start from `FILCH_POOL_CONFIG_INIT`. A zero field takes its default. */
typedef struct filch_pool_config {
  size_t size;       /**< of this struct, so that it can grow */
  unsigned workers;  /**< threads of its own; a caller joins in as one more. Default: CPUs - 1 */
  size_t stack_size; /**< bytes per worker. Default: `FILCH_DEFAULT_STACK_SIZE` */
  const char *name;  /**< threads are "NAME-1", "NAME-2", cut to fit. Copied. Default: "filch" */
  filch_signal_set open_signals; /**< unblocked on its threads; see `filch_set_open_signals` */
  const unsigned
      *cpus;        /**< the numbers of the CPUs that its threads run on. Copied. Default: any */
  size_t cpu_count; /**< how many those are. The default for `workers` does not depend on it */
  /**
   * On each of its threads, spares included, before the first task and after the last, but not on
   * callers that join in. Creating the pool waits for its workers' `thread_start`, and destroying
   * it for every `thread_exit`. A hook is no task: there a NULL pool is the common one.
   */
  void (*thread_start)(void *user);
  void (*thread_exit)(void *user); /**< see `thread_start` */
  void *user;                      /**< for both hooks */
} filch_pool_config;

#define FILCH_POOL_CONFIG_INIT \
  { sizeof(filch_pool_config), 0, 0, NULL, 0, NULL, 0, NULL, NULL, NULL }

/**
 * Starts a pool and all its workers. A NULL `config` means the defaults. Any thread; may block.
 * @return `FILCH_INVALID`, `FILCH_NO_MEMORY` or `FILCH_NO_THREAD`, leaving `*pool` as it was.
 */
FILCH_API filch_status filch_pool_create(const filch_pool_config *config, filch_pool **pool);

/**
 * Waits for the jobs under way, for every accepted task and for all that they spawn, then stops the
 * workers and frees the pool. Other threads' calls to `filch_spawn` on it must have returned, and
 * only the work under way may make new calls on it. NULL is a no-op.
 * @return `FILCH_WOULD_DEADLOCK` from one of the pool's own tasks and `FILCH_INVALID` for the
 * common pool or an executor's; the pool then goes on as before.
 */
FILCH_API filch_status filch_pool_destroy(filch_pool *pool);

/**
 * The process's shared pool, started on first use with one worker less than `filch_cpu_count()`
 * and at least one, or as many as the environment variable `FILCH_PARALLELISM` says. Without that,
 * its size follows the count within a second of use. It runs until `filch_finalise`, and never
 * delays exit. The pointer stays good after that, and after `fork()`. Any thread; never NULL.
 */
FILCH_API filch_pool *filch_common_pool(void);

/**
 * A sentence on where the common pool's first size came from, and on what was wrong with
 * `FILCH_PARALLELISM` if that was ignored. Starts the common pool. The text is static.
 */
FILCH_API const char *filch_common_pool_sizing(void);

/**
 * The CPUs that the process can use: those that any of the host's threads may run on, capped by
 * its cgroup quotas as they were at most 20 ms ago. A change of the main thread's affinity is seen
 * at once, and another thread's a little later. At least 1.
 */
FILCH_API unsigned filch_cpu_count(void);

/**
 * How many workers `pool` is meant to have, not counting callers that join in. The common pool's
 * number changes with the CPUs. Any thread.
 */
FILCH_API unsigned filch_pool_workers(const filch_pool *pool);

/** What one worker has done so far. Start from `FILCH_WORKER_COUNTERS_INIT`. */
typedef struct filch_worker_counters {
  size_t size;            /**< of this struct, so that it can grow */
  uint64_t steals;        /**< forks and spawned tasks taken from other threads */
  uint64_t sleeps;        /**< times it went to sleep for lack of work */
  uint64_t outside_tasks; /**< tasks taken from the injection queue */
} filch_worker_counters;

#define FILCH_WORKER_COUNTERS_INIT \
  { sizeof(filch_worker_counters), 0, 0, 0 }

/**
 * Reads the counters of a worker, numbered from 0, without stopping it. Any thread; never blocks.
 * @return `FILCH_INVALID` if there is no such worker.
 */
FILCH_API filch_status filch_pool_worker_counters(const filch_pool *pool, unsigned worker,
                                                  filch_worker_counters *counters);

/**
 * Runs `a(a_arg)` on the calling thread and `b(b_arg)` on whichever thread of `pool` gets to it
 * first, and returns when both have. While it waits it runs only descendants of `b`. Any thread.
 * It cannot fail: short of memory, both run on the caller. A NULL function is skipped, and
 * `filch_last_error()` says so. `b` gets the caller's cancel flag and group, and the floating-point
 * mode of the enclosing `FILCH_RUN`, loop or outermost join.
 */
FILCH_API void filch_join(filch_pool *pool, void (*a)(void *), void *a_arg, void (*b)(void *),
                          void *b_arg);

/**
 * Has a worker of `pool` run `fn(arg)` once, some time later. Any thread; never waits for a task.
 * @return `FILCH_INVALID`, `FILCH_NO_MEMORY`, `FILCH_NO_THREAD` or `FILCH_SHUT_DOWN`. Nothing was
 * queued then, and `arg` is still the caller's.
 *
 * On an executor's own pool, from outside the work that runs there, it is `filch_execute` instead,
 * with that call's policy, hooks and statuses.
 */
FILCH_API filch_status filch_spawn(filch_pool *pool, void (*fn)(void *), void *arg);

#endif
