/*
 * With OMP_PROC_BIND, libgomp pins the main thread to its first place as it loads. Until a parallel
 * region starts threads on the other places, only libgomp knows that the process may use them.
 */
#ifndef FILCH_RUNTIME_OS_OPENMP_H
#define FILCH_RUNTIME_OS_OPENMP_H

#include "runtime/os/cpu_set.h"

/* The CPUs of the first place, and of all. False if the program has no libgomp, or that no places.
 */
bool filch_openmp_places(struct filch_cpus *first, struct filch_cpus *all);

#endif
