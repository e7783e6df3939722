/* The process's affinity: the union of those of the host's threads. */
#ifndef FILCH_RUNTIME_OS_AFFINITY_H
#define FILCH_RUNTIME_OS_AFFINITY_H

#include "runtime/os/cpu_set.h"

/*
 * Both see a change of the main thread's affinity at once, and are false if the kernel will not
 * say. The first also surveys the other threads now and then. The library's threads follow.
 */
bool filch_affinity_refresh(struct filch_cpus *cpus);
bool filch_affinity_known(struct filch_cpus *cpus);

#endif
