#include "runtime/os/cpus.h"

#include <filch/pool.h>
#include <unistd.h>

#include "runtime/os/cgroup.h"
#include "runtime/os/shield.h"

bool filch_cpus_of_process(struct filch_cpus *cpus) {
  return sched_getaffinity(getpid(), sizeof cpus->set, cpus->set) == 0;
}

unsigned filch_cpu_count(void) {
  struct filch_shield shield = filch_shield_raise();
  struct filch_cpus cpus;
  long allowed = filch_cpus_of_process(&cpus) ? CPU_COUNT_S(sizeof cpus.set, cpus.set)
                                              : sysconf(_SC_NPROCESSORS_ONLN);
  unsigned quota = filch_cgroup_cpu_quota("");
  filch_shield_lower(shield);
  if (allowed < 1) return 1;
  return (unsigned)allowed < quota ? (unsigned)allowed : quota;
}
