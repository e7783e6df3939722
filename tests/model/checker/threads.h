// The threads of an execution. They take turns on Relacy's fibres.
#ifndef FILCH_TESTS_MODEL_CHECKER_THREADS_H
#define FILCH_TESTS_MODEL_CHECKER_THREADS_H

#include "tests/model/checker/atomics.h"
#include "tests/model/checker/relacy.h"

#define NEVER INT64_MAX

// The thread that runs, or -1 outside an execution.
extern int threads_running;

// The virtual clock.
extern int64_t threads_now;

// Runs one execution on fibre 0 until no thread can do any more.
void threads_execute(void (*scenario)(void));
// What every other fibre does.
_Noreturn void threads_serve(int fibre);
_Noreturn void threads_abandon_execution(void);

// Whether any thread was left asleep by the last execution.
bool threads_remain(void);

// Comes before each thing that another thread could notice. `site` may be NULL.
void threads_step(const struct model_site *site);

// Neither orders any memory. False if the deadline came first.
bool threads_sleep(const void *channel, int64_t deadline);
void threads_wake(const void *channel);

// The number of a new thread, which stays its own until it has been joined or detached.
int threads_start(void *(*main)(void *), void *arg);
void threads_join(int thread);
void threads_detach(int thread);
// Detaches the running thread, whose end `owner` can still wait for.
void threads_finish(const void *owner);
void threads_await_finished(const void *owner);
bool threads_has_started(int thread);
bool threads_is_asleep(int thread);

// Has the running thread call `destructor` as it ends, unless `value` is NULL.
void threads_set_specific(unsigned key, void (*destructor)(void *), void *value);

// What a lock, say, passes from one thread to the next.
struct past {
  size_t clock[MODEL_THREADS];
};
void threads_release(struct past *past);
void threads_acquire(const struct past *past);

#endif
