/* The CPUs that the process may run on. */
#ifndef FILCH_RUNTIME_OS_CPUS_H
#define FILCH_RUNTIME_OS_CPUS_H

#include <sched.h>
#include <stdbool.h>

/* The most that Linux can be built for. A plain cpu_set_t holds only 1,024. */
#define FILCH_MAX_CPUS 8192

struct filch_cpus {
  cpu_set_t set[FILCH_MAX_CPUS / CPU_SETSIZE];
};

/* The main thread's affinity, whichever thread asks. False if the kernel will not say. */
bool filch_cpus_of_process(struct filch_cpus *cpus);

/* Fills `cpus` from a checked list. Returns it, or NULL if the list is empty. */
struct filch_cpus *filch_cpus_from_list(struct filch_cpus *cpus, const unsigned *list,
                                        size_t count);

/* How many the machine has, online or not. */
long filch_cpus_present(void);

#endif
