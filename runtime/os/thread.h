/* Starting and naming the library's threads. */
#ifndef FILCH_RUNTIME_OS_THREAD_H
#define FILCH_RUNTIME_OS_THREAD_H

#include <pthread.h>
#include <stddef.h>

#include "runtime/os/cpus.h"

/*
 * Starts a joinable thread on `cpus`, or on the process's if that is NULL. It blocks every signal
 * but faults and SIGPROF, which leaves the rest to the host's threads. Returns an error number.
 */
int filch_thread_start(pthread_t *thread, size_t stack_size, const struct filch_cpus *cpus,
                       void *(*main)(void *), void *arg);

/*
 * A thread's first call. It sheds what it inherited from its starter, and takes `name` unless that
 * is NULL. False if it lacks the privilege to rise to the process's priority.
 */
bool filch_thread_begin(const char *name);

/*
 * In place of pthread_detach, for a thread that nobody will join, as it is about to return and
 * before it tells anyone so. filch_finalise then waits until it is gone.
 */
void filch_thread_disown(void);

/* Names it "PREFIX-NUMBER", cutting the prefix to fit the kernel's 15 bytes. */
void filch_thread_name(pthread_t thread, const char *prefix, unsigned number);

#endif
