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

/* Names it "PREFIX-NUMBER", cutting the prefix to fit the kernel's 15 bytes. */
void filch_thread_name(pthread_t thread, const char *prefix, unsigned number);

#endif
