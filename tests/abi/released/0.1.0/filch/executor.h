/* Executors: Java's ThreadPoolExecutor, as an admission policy in front of a pool. */
#ifndef FILCH_EXECUTOR_H
#define FILCH_EXECUTOR_H

#include <filch/future.h>
#include <filch/pool.h>

/**
 * Wherever one is asked for, NULL means the common executor, which feeds the common pool. After
 * `fork()`, calls on a parent's executor give `FILCH_INHERITED`.
 */
typedef struct filch_executor filch_executor;

/** What becomes of a task that finds the queue full and the threads at their maximum. */
typedef enum filch_policy {
  FILCH_POLICY_ABORT,          /**< refuse it with `FILCH_REJECTED` */
  FILCH_POLICY_CALLER_RUNS,    /**< run it on the submitting thread */
  FILCH_POLICY_DISCARD,        /**< accept it and drop it */
  FILCH_POLICY_DISCARD_OLDEST, /**< drop the head of the queue and try again */
  FILCH_POLICY_WAIT,           /**< wait `wait_timeout_ns` for room, then refuse it */
  FILCH_POLICY_HANDLER,        /**< ask the hook `rejected` */
} filch_policy;

/** A task as hooks see it. At most one function is set: none for a stage or a periodic task. */
typedef struct filch_task_view {
  void (*run)(void *arg);                /**< from `filch_execute` */
  int (*call)(void *arg, void **result); /**< from `filch_submit` and its kin */
  void *arg;
} filch_task_view;

/** Start from `FILCH_EXECUTOR_HOOKS_INIT`. Any may be NULL. Each is passed `user` first. */
typedef struct filch_executor_hooks {
  size_t size; /**< of this struct, so that it can grow */
  void *user;

  void (*thread_start)(void *user); /**< on each worker, before its first task */
  void (*thread_exit)(void *user);  /**< on each worker, after its last */
  void (*terminated)(void *user); /**< once, on the last thread to leave or on shutdown's caller */

  /** Around each task that a worker runs. In `after`, its future has settled. */
  void (*before)(void *user, const filch_task_view *task);
  void (*after)(void *user, const filch_task_view *task, int error);
  /** Wherever one of its tasks returns an error. */
  void (*error)(void *user, const filch_task_view *task, int error);
  /** On the submitter, under `FILCH_POLICY_HANDLER`. Returns the policy for this one task. */
  filch_policy (*rejected)(void *user, const filch_task_view *task);

  /** Takes a request's context from the submitting thread. */
  void *(*capture)(void *user);
  /** Installs it around the task. `leave` is given what `enter` returned, to put back. */
  void *(*enter)(void *user, void *context);
  void (*leave)(void *user, void *previous);
  /** Once for each capture, whether the task ran, was dropped or was refused. */
  void (*release)(void *user, void *context);
} filch_executor_hooks;

#define FILCH_EXECUTOR_HOOKS_INIT                                                             \
  {                                                                                           \
    sizeof(filch_executor_hooks), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, \
        NULL, NULL                                                                            \
  }

/** A queue capacity without a limit. */
#define FILCH_UNBOUNDED SIZE_MAX

/** As `core_threads`: one for each CPU, up to the maximum. As `max_threads`: as many as the core.
 */
#define FILCH_AUTO_THREADS 0x80000000U

/** Start from `FILCH_EXECUTOR_CONFIG_INIT` or from a preset. */
typedef struct filch_executor_config {
  size_t size;             /**< of this struct, so that it can grow */
  unsigned core_threads;   /**< below this many, each task starts a thread. Default: auto */
  unsigned max_threads;    /**< 1 to `FILCH_MAX_WORKERS`. Default: auto */
  size_t queue_capacity;   /**< 0 hands each task to an idle thread. Default: unbounded */
  int64_t keep_alive_ns;   /**< how long a thread beyond the core stays idle. Default: 60 s */
  filch_policy policy;     /**< default: abort */
  int64_t wait_timeout_ns; /**< for `FILCH_POLICY_WAIT`. Default: forever */
  bool core_threads_time_out;
  bool grow_before_queueing;       /**< try an idle thread, then a new one, and the queue last */
  bool cancel_delayed_on_shutdown; /**< by default, tasks that are not yet due still run */
  bool keep_periodic_on_shutdown;  /**< by default, periodic tasks are cancelled */
  bool stall_watch;                /**< see <filch/blocking.h> */
  unsigned max_spares; /**< threads added for blocked ones, within `max_threads`. Default: 0 */
  const char
      *name; /**< threads are "NAME-1", "NAME-2", cut to fit. Copied. Default: "filch-exec" */

  /* These are fixed once the executor exists. What they point to is copied. */
  size_t stack_size;    /**< default: `FILCH_DEFAULT_STACK_SIZE` */
  const unsigned *cpus; /**< the numbers of the CPUs that its threads run on. Default: any */
  size_t cpu_count;
  const filch_executor_hooks *hooks;
  filch_signal_set open_signals; /**< unblocked on its threads; see `filch_set_open_signals` */
} filch_executor_config;

#define FILCH_EXECUTOR_CONFIG_INIT                                                           \
  {                                                                                          \
    sizeof(filch_executor_config), FILCH_AUTO_THREADS, FILCH_AUTO_THREADS, FILCH_UNBOUNDED,  \
        INT64_C(60000000000), FILCH_POLICY_ABORT, FILCH_FOREVER, false, false, false, false, \
        false, 0, NULL, 0, NULL, 0, NULL, 0                                                  \
  }

/** So many threads and an unbounded queue. */
static inline filch_executor_config filch_preset_fixed(unsigned threads) {
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.core_threads = config.max_threads = threads;
  config.keep_alive_ns = 0;
  return config;
}

/** One thread, which runs tasks in the order of submission. */
static inline filch_executor_config filch_preset_single(void) { return filch_preset_fixed(1); }

/** No queue: each task gets an idle thread or a new one. Threads retire after 60 s. */
static inline filch_executor_config filch_preset_cached(void) {
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.core_threads = 0;
  config.max_threads = FILCH_MAX_WORKERS;
  config.queue_capacity = 0;
  return config;
}

/** For scheduled tasks. With 0 threads, one starts when a task is due and retires after 10 ms. */
static inline filch_executor_config filch_preset_scheduled(unsigned threads) {
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.core_threads = threads;
  config.keep_alive_ns = 10000000;
  return config;
}

/**
 * Makes an executor with no threads yet. A NULL `config` means the defaults. Any thread.
 * @return `FILCH_INVALID` or `FILCH_NO_MEMORY`, leaving `*executor` as it was.
 */
FILCH_API filch_status filch_executor_create(const filch_executor_config *config,
                                             filch_executor **executor);

/**
 * Shuts down, waits for termination and frees. Other threads' calls on it must have returned, but
 * futures and stages may outlive it.
 * @return `FILCH_WOULD_DEADLOCK` from its own tasks and hooks, and `FILCH_INVALID` for the common
 * executor; nothing changes then.
 */
FILCH_API filch_status filch_executor_destroy(filch_executor *executor);

/**
 * Applies every changeable field of `config` to a running executor, or none. No task is lost or
 * interrupted. A NULL name and unset fixed fields keep what the executor has.
 * @return `FILCH_INVALID`, also for the common executor.
 */
FILCH_API filch_status filch_executor_reconfigure(filch_executor *executor,
                                                  const filch_executor_config *config);

/** Fills an initialised `config` with the settings in force. Its pointer fields are set to NULL. */
FILCH_API filch_status filch_executor_get_config(filch_executor *executor,
                                                 filch_executor_config *config);

/** Starts up to `count` idle core threads, and returns how many it started. */
FILCH_API unsigned filch_executor_prestart(filch_executor *executor, unsigned count);

/**
 * Has `fn(arg)` run once. Any thread. It takes no lock and allocates nothing unless it starts a
 * thread, grows the queue or captures a context. Only the policy can make it wait or run a task.
 * @return `FILCH_REJECTED`, `FILCH_SHUT_DOWN`, `FILCH_INTERRUPTED`, `FILCH_INVALID`,
 * `FILCH_NO_MEMORY` or `FILCH_NO_THREAD`. Nothing was queued then, and `arg` is still the caller's.
 */
FILCH_API filch_status filch_execute(filch_executor *executor, void (*fn)(void *), void *arg);

/**
 * `filch_execute` for each of `args` in turn, stopping at the first that is refused. `accepted` may
 * be NULL, and is always set.
 */
FILCH_API filch_status filch_execute_batch(filch_executor *executor, void (*fn)(void *),
                                           void *const *args, size_t count, size_t *accepted);

/**
 * `filch_execute` with a future, which the caller releases. `fn` returns 0 or its own error, and
 * may set `*result` when it succeeds. `future` may be NULL.
 */
FILCH_API filch_status filch_submit(filch_executor *executor, int (*fn)(void *arg, void **result),
                                    void *arg, filch_future **future);

/** A task with all that it owns. Only `fn` is required. */
typedef struct filch_callable {
  int (*fn)(void *arg, void **result);
  void *arg;
  void (*cleanup)(void *arg); /**< once for an accepted task, after it has run or been dropped */
  void (*destroy_result)(void *result);
} filch_callable;

/** `filch_submit` for a callable, which is copied. */
FILCH_API filch_status filch_submit_callable(filch_executor *executor,
                                             const filch_callable *callable, filch_future **future);

/**
 * Submits the tasks in order and waits until all have settled. When `timeout_ns` runs out, it
 * cancels the rest. With `FILCH_OK`, `futures` holds a settled future for each task, to be
 * released. Unless the status is `FILCH_INVALID`, every task's cleanup runs, submitted or not.
 * @return What `filch_execute` does, or `FILCH_INTERRUPTED`; all the tasks are then cancelled.
 */
FILCH_API filch_status filch_invoke_all(filch_executor *executor, const filch_callable *tasks,
                                        size_t count, int64_t timeout_ns, filch_future **futures);

/**
 * Submits the tasks in order, waits for one to succeed and cancels the rest. With `FILCH_OK`, its
 * `*result` is the caller's. If all fail it gives the last failure, with `*error`. Either pointer
 * may be NULL. Cleanups run as for `filch_invoke_all`.
 * @return Also `FILCH_TIMED_OUT`, and `FILCH_INVALID` if there are no tasks.
 */
FILCH_API filch_status filch_invoke_any(filch_executor *executor, const filch_callable *tasks,
                                        size_t count, int64_t timeout_ns, void **result,
                                        int *error);

typedef enum filch_executor_state {
  FILCH_EXECUTOR_RUNNING,
  FILCH_EXECUTOR_SHUTDOWN, /**< finishing what it has accepted */
  FILCH_EXECUTOR_STOP,     /**< finishing only what is running */
  FILCH_EXECUTOR_TIDYING,  /**< in the `terminated` hook */
  FILCH_EXECUTOR_TERMINATED,
} filch_executor_state;

/** Where the executor is in its life. Any thread; never blocks. */
FILCH_API filch_executor_state filch_executor_state_of(filch_executor *executor);

/**
 * Refuses new tasks from now on, and lets accepted ones finish. Any thread, its own included; waits
 * for no task. @return `FILCH_INVALID` for the common executor.
 */
FILCH_API filch_status filch_executor_shutdown(filch_executor *executor);

/**
 * Also raises the running tasks' flags, and drops the unstarted tasks: the queued ones in order,
 * then the scheduled ones by deadline. `report`, which may be NULL, is shown each before its future
 * fails with `FILCH_SHUT_DOWN` and its cleanup runs.
 */
FILCH_API filch_status filch_executor_shutdown_now(
    filch_executor *executor, void (*report)(void *user, const filch_task_view *task), void *user);

/**
 * Waits until the executor has terminated.
 * @return `FILCH_TIMED_OUT`, `FILCH_INTERRUPTED`, `FILCH_WOULD_DEADLOCK` from its own tasks and
 * hooks, or `FILCH_INVALID` for the common executor.
 */
FILCH_API filch_status filch_executor_await_termination(filch_executor *executor,
                                                        int64_t timeout_ns);

/** Start from `FILCH_EXECUTOR_COUNTERS_INIT`. They agree with each other while nothing changes. */
typedef struct filch_executor_counters {
  size_t size; /**< of this struct, so that it can grow */
  unsigned threads;
  unsigned largest_threads;
  unsigned active_threads; /**< running a task */
  unsigned idle_threads;   /**< done searching, and ready for a hand-off */
  size_t queued;
  size_t scheduled;   /**< delayed and periodic tasks that have not ended */
  uint64_t submitted; /**< accepted for a worker and not dropped since, as in Java */
  uint64_t completed; /**< run by a worker, with or without an error */
  uint64_t failed;    /**< runs that returned an error */
  uint64_t rejected;  /**< met the policy, other than by a wait that found room */
} filch_executor_counters;

#define FILCH_EXECUTOR_COUNTERS_INIT \
  { sizeof(filch_executor_counters), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }

/** Reads the counters without stopping the executor. Any thread. */
FILCH_API filch_status filch_executor_get_counters(filch_executor *executor,
                                                   filch_executor_counters *counters);

#endif
