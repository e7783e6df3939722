/* Checks on the fields that describe a pool's threads. Each names the field at fault. */
#ifndef FILCH_RUNTIME_SCHEDULER_THREAD_CONFIG_H
#define FILCH_RUNTIME_SCHEDULER_THREAD_CONFIG_H

#include <filch/pool.h>

filch_status filch_check_thread_count(const char *field, unsigned count);
filch_status filch_check_stack_size(size_t stack_size);
filch_status filch_check_name(const char *name);
filch_status filch_check_cpus(const unsigned *cpus, size_t count);

#endif
