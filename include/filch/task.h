/*
 * Fork/join tasks at almost the cost of a call.
 *
 *   FILCH_TASK(long, fib, (int, n)) {
 *     if (n < 2) return n;
 *     FILCH_FORK(left, fib, n - 1);
 *     long right = FILCH_CALL(fib, n - 2);
 *     return FILCH_JOIN(left) + right;
 *   }
 *   long answer = FILCH_RUN(NULL, fib, 40);
 *
 * A task joins every fork it makes, newest first, before it returns. Unless NDEBUG is defined, a
 * failed assertion reports a task that does not.
 */
#ifndef FILCH_TASK_H
#define FILCH_TASK_H

#include <filch/task_expansion.h>

/**
 * Defines a task for this file: the result type or `void`, the name, up to eight `(type, name)`
 * pairs, then a body. Arguments and result are copied as bytes, and each may take up to
 * `FILCH_FRAME_BYTES`. An array type, such as `uuid_t`, does not compile: use a pointer, or put the
 * array in a struct.
 *
 * In all these macros, `...` is the task's name and then its pairs or arguments, if it has any:
 * `FILCH_TASK(int, answer) { return 42; }` is run by `FILCH_RUN(pool, answer)`.
 */
#define FILCH_TASK(type, ...)                          \
  FILCH_DECLARE_(static inline, type, __VA_ARGS__, ~); \
  FILCH_DEFINE_(static inline, type, __VA_ARGS__, ~)

/** Declares a task ahead of its definition: in a header, or for mutual recursion. */
#define FILCH_TASK_DECLARE(type, ...) FILCH_DECLARE_(extern, type, __VA_ARGS__, ~)

/** Defines, in one file, a task that `FILCH_TASK_DECLARE` has declared. A body follows. */
#define FILCH_TASK_DEFINE(type, ...) FILCH_DEFINE_(, type, __VA_ARGS__, ~)

/**
 * Runs a task on the calling thread, with `pool` to share its forks, and gives its result. Any
 * thread, inside or outside a pool. It cannot fail: short of memory or threads, it runs serially.
 * Its forks get the caller's cancel flag and group, and the floating-point mode of this call.
 */
#define FILCH_RUN(pool, ...) FILCH_RUN_((pool), __VA_ARGS__, FILCH_END_)

/** In a task's body: runs a task here and now, and gives its result. */
#define FILCH_CALL(...) FILCH_CALL_(__VA_ARGS__, FILCH_END_)

/** In a task's body: lets any thread of the pool run a task, and declares `handle` for its join. */
#define FILCH_FORK(handle, ...) FILCH_FORK_(handle, handle##_filch_join_, __VA_ARGS__, FILCH_END_)

/**
 * Gives the result of the newest unjoined fork, running it here if no other thread has taken it.
 * While it waits it runs only that fork's descendants.
 */
#define FILCH_JOIN(handle) handle##_filch_join_(filch_unroll_, filch_cursor_, &(handle))

/** For forks in a loop: the type of a handle to a fork of `task`, to make an array of. */
#define FILCH_HANDLE(task) struct task##_filch_handle

/** `FILCH_FORK` into a handle that the caller has declared. */
#define FILCH_FORK_INTO(handle, ...) FILCH_FORK_INTO_(handle, __VA_ARGS__, FILCH_END_)

/** `FILCH_JOIN` for a handle that `FILCH_FORK_INTO` has filled. */
#define FILCH_JOIN_FROM(handle, task) task##_filch_join(filch_unroll_, filch_cursor_, &(handle))

#endif
