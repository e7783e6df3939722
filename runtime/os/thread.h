/* Starting, joining and observing the library's threads. */
#ifndef FILCH_RUNTIME_OS_THREAD_H
#define FILCH_RUNTIME_OS_THREAD_H

#include <filch/process.h>
#include <pthread.h>
#include <sys/types.h>

#include "runtime/os/cpus.h"

/* The stack of a thread that serves the library itself, such as the clock thread. */
#define FILCH_SERVICE_STACK ((size_t)1 << 20)

/* Where a pool's threads differ from the process's. */
struct filch_thread_traits {
  const struct filch_cpus *cpus; /* NULL for the process's */
  filch_signal_set open_signals; /* 0 for the process's */
};

/* Starts a joinable thread. `traits` may be NULL. Returns an error number. */
int filch_thread_start(pthread_t *thread, size_t stack_size,
                       const struct filch_thread_traits *traits, void *(*main)(void *), void *arg);

/* Whether the calling thread is the library's, between its first call and its last. */
bool filch_thread_is_serving(void);

/* A thread's first call. It sheds what it has inherited, and takes `name` unless that is NULL. */
void filch_thread_begin(const char *name);

/* Whether the calling thread is stuck below the process's priority, as its starter was. */
bool filch_thread_is_demoted(void);

/* Asks the kernel to end the calling thread's sleeps on time. By default it may add 50 us. */
void filch_thread_want_exact_sleeps(void);

/*
 * A thread's last call, before it tells anyone that it is leaving. It is joined by a later thread
 * that finishes, by filch_join_finished_threads or by filch_finalise. `owner` is only compared.
 */
void filch_thread_finish(const void *owner);

/* Waits until the threads that have finished with this `owner` are gone. */
void filch_join_finished_threads(const void *owner);

/* Names it "PREFIX-NUMBER", cutting the prefix to fit the kernel's 15 bytes. */
void filch_thread_name(pthread_t thread, const char *prefix, unsigned number);

/* In nanoseconds; 0 if the kernel will not say. */
int64_t filch_thread_cpu_time(pthread_t thread);

/* Asleep, as opposed to running or waiting for a CPU. False if /proc will not say. */
bool filch_thread_is_asleep(pid_t id);

/* The calling thread's number in /proc, which in a PID namespace may not be gettid's. */
pid_t filch_thread_id(void);

#endif
