/* The CPUs that the process may run on. */
#ifndef FILCH_RUNTIME_OS_CPUS_H
#define FILCH_RUNTIME_OS_CPUS_H

#include "runtime/os/cpu_set.h"

/* Fills `cpus` from a checked list. Returns it, or NULL if the list is empty. */
struct filch_cpus *filch_cpus_from_list(struct filch_cpus *cpus, const unsigned *list,
                                        size_t count);

/* How many the machine has, online or not. */
long filch_cpus_present(void);

#endif
