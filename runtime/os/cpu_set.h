/* A set of CPUs, and a thread's affinity as one. */
#ifndef FILCH_RUNTIME_OS_CPU_SET_H
#define FILCH_RUNTIME_OS_CPU_SET_H

#include <sched.h>
#include <stdbool.h>

/* The most that Linux can be built for. A plain cpu_set_t holds only 1,024. */
#define FILCH_MAX_CPUS 8192

struct filch_cpus {
  cpu_set_t set[FILCH_MAX_CPUS / CPU_SETSIZE];
};

/* An `id` of 0 is the calling thread. False if it has ended, or the kernel will not say. */
static inline bool filch_cpus_of_thread(pid_t id, struct filch_cpus *cpus) {
  return sched_getaffinity(id, sizeof cpus->set, cpus->set) == 0;
}

static inline int filch_cpus_size(const struct filch_cpus *cpus) {
  return CPU_COUNT_S(sizeof cpus->set, cpus->set);
}

static inline bool filch_cpus_equal(const struct filch_cpus *a, const struct filch_cpus *b) {
  return CPU_EQUAL_S(sizeof a->set, a->set, b->set);
}

static inline void filch_cpus_add(struct filch_cpus *cpus, const struct filch_cpus *more) {
  CPU_OR_S(sizeof cpus->set, cpus->set, cpus->set, more->set);
}

#endif
