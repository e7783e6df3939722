/* Task groups: any number of tasks that are awaited, and cancelled, together. */
#ifndef FILCH_GROUP_H
#define FILCH_GROUP_H

#include <filch/pool.h>

/**
 * A group that is created inside another's task, or in a fork or loop of that task, is nested in
 * it: when the outer group stops, so does the inner. Either may be destroyed first. Its tasks get
 * the floating-point mode in force at its creation, and see the creating task's flag until that
 * task ends.
 */
typedef struct filch_group filch_group;

/** Start from `FILCH_GROUP_CONFIG_INIT`. */
typedef struct filch_group_config {
  size_t size;                /**< of this struct, so that it can grow */
  void (*on_drop)(void *arg); /**< gets the argument of each accepted task that will never run */
  bool is_independent;        /**< neither nested nor given its creator's flag */
} filch_group_config;

#define FILCH_GROUP_CONFIG_INIT \
  { sizeof(filch_group_config), NULL, false }

/**
 * Makes an empty group whose tasks run on `pool`. A NULL `config` means the defaults. Any thread.
 * @return `FILCH_INVALID` or `FILCH_NO_MEMORY`, leaving `*group` as it was.
 */
FILCH_API filch_status filch_group_create(filch_pool *pool, const filch_group_config *config,
                                          filch_group **group);

/**
 * Has a worker or a waiter run `fn(arg)` once, unless the group stops first. A task that returns
 * other than 0 fails, and stops the group. Any thread, or a task; never waits and runs no task.
 * @return `FILCH_INVALID`, `FILCH_NO_MEMORY`, `FILCH_CANCELLED` if the group has stopped, or
 * `FILCH_SHUT_DOWN` if its pool is gone. Nothing was queued then, and `arg` is still the caller's.
 */
FILCH_API filch_status filch_group_spawn(filch_group *group, int (*fn)(void *arg), void *arg);

/**
 * Returns once every task has finished or been dropped, including those spawned meanwhile. Until
 * then it runs the group's tasks and their descendants, and nothing else. Any number of threads may
 * wait. A group that has not stopped can be used again. `error` may be NULL.
 * @return `FILCH_TASK_FAILED`, with the first failure in `*error`, which is otherwise 0;
 * `FILCH_CANCELLED`; `FILCH_INVALID`; or at once `FILCH_WOULD_DEADLOCK`, from a task of the group
 * or of one nested in it.
 */
FILCH_API filch_status filch_group_wait(filch_group *group, int *error);

/**
 * `filch_group_wait` for at most `timeout_ns`. Unless that is `FILCH_FOREVER` it runs no task,
 * since one could outlast the timeout.
 * @return also `FILCH_TIMED_OUT`; the group then goes on as before.
 */
FILCH_API filch_status filch_group_wait_for(filch_group *group, int64_t timeout_ns, int *error);

/**
 * Stops the group for good: its unstarted tasks are dropped, and so are those of nested groups.
 * Running tasks go on. Any thread, or a task; never waits. NULL is a no-op.
 */
FILCH_API void filch_group_cancel(filch_group *group);

/**
 * Whether a failure or a cancel has stopped the group, or one that it is nested in. Any thread.
 * NULL means the calling task's group, and gives false outside every group.
 */
FILCH_API bool filch_group_is_stopped(const filch_group *group);

/**
 * Waits as `filch_group_wait` does and frees the group. Calls on it from outside its tasks must
 * have returned. NULL is a no-op.
 * @return `FILCH_WOULD_DEADLOCK` where a wait would; the group then goes on as before.
 */
FILCH_API filch_status filch_group_destroy(filch_group *group);

#endif
