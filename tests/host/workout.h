// Work that reaches each part of the library, for programs that then do something to the process.
#ifndef FILCH_TESTS_HOST_WORKOUT_H
#define FILCH_TESTS_HOST_WORKOUT_H

#include <filch/filch.h>

void do_nothing(void *unused);
// A task whose result is its argument.
int echo(void *arg, void **result);

filch_pool *pool_of(unsigned workers);
filch_executor *executor_of(unsigned threads);

// Has one of the executor's threads call `fn`, and waits for that.
void run_on(filch_executor *executor, void (*fn)(void *), void *arg);

// Forks, a loop and a group, with their results checked.
void compute_in(filch_pool *pool);
// Returns only if a worker takes a fork while the caller is blocked.
void share_a_fork(filch_pool *pool);
// Makes a worker's deque grow, which starts the thread that frees the old arrays.
void grow_a_deque(filch_pool *pool);
// Starts the clock thread and one that runs its callbacks.
void use_timers(void);
// All of that, in the common pool and in a pool and an executor that it destroys again.
void use_everything(void);

// Frees so many futures at once that the library keeps some, and sets a timer to trim them.
void free_a_burst_of_futures(void);

// Starts a thread that keeps all of it busy until the process ends.
void start_endless_load(void);

// Before any other use: keeps its only worker busy for ever, so that callers run every piece.
void hold_the_common_pool(void);

#endif
