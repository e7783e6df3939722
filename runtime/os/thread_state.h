/* What the kernel says another thread of this process is doing. */
#ifndef FILCH_RUNTIME_OS_THREAD_STATE_H
#define FILCH_RUNTIME_OS_THREAD_STATE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In nanoseconds; 0 if the kernel will not say. */
int64_t filch_thread_cpu_time(pthread_t thread);

/* Asleep, as opposed to running or waiting for a CPU. False if /proc will not say. */
bool filch_thread_is_asleep(pid_t id);

/* The calling thread's number in /proc, which in a PID namespace may not be gettid's. */
pid_t filch_thread_id(void);

#endif
