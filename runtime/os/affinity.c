#include "runtime/os/affinity.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/os/cancel_guard.h"
#include "runtime/os/clock.h"
#include "runtime/os/openmp.h"
#include "runtime/os/proc.h"
#include "runtime/os/roster.h"
#include "runtime/os/thread.h"
#include "runtime/process/hooks.h"

/* A survey lasts this long, and this many times the CPU time that it took, which caps its share. */
#define MIN_LIFE (20 * MILLISECONDS)
#define LIFE_PER_COST 200

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct survey {
  struct filch_cpus of_main, of_process;
  int64_t expiry;
} last;
static bool has_left_places;

static void add_if_hosts(pid_t id, pid_t entry, void *context) {
  struct filch_cpus *cpus = context, wider;
  if (!filch_cpus_of_thread(id, &wider)) return;
  filch_cpus_add(&wider, cpus);
  if (filch_cpus_equal(&wider, cpus) || filch_roster_has(id)) return;
  if (filch_proc_runs_user_code(entry)) *cpus = wider; /* last: the roster drops those that end */
}

/*
 * The places are as they were at load. Re-pinning the process or shrinking its cpuset moves the
 * main thread off the first, or else takes the lost CPUs from the library's threads.
 */
static void add_places(const struct filch_cpus *of_main, struct filch_cpus *cpus) {
  struct filch_cpus first, all;
  if (has_left_places || !filch_openmp_places(&first, &all)) return;
  has_left_places = !filch_cpus_equal(&first, of_main);
  if (has_left_places) return;
  filch_roster_narrow_to_followers(&all);
  filch_cpus_add(cpus, &all);
}

/* Not by sysconf, which falls back on the caller's affinity. A list with gaps gives false. */
static bool has_every_cpu(const struct filch_cpus *cpus) {
  FILE *file = fopen("/sys/devices/system/cpu/online", "re");
  if (!file) return false;
  char online[16] = "", own[16];
  snprintf(own, sizeof own, "0-%d\n", filch_cpus_size(cpus) - 1);
  bool has_all = fgets(online, sizeof online, file) && strcmp(online, own) == 0;
  fclose(file);
  return has_all;
}

static void survey(const struct filch_cpus *of_main) {
  int64_t used_before = filch_thread_cpu_time(pthread_self());
  struct filch_cpus cpus = *of_main;
  if (!has_every_cpu(of_main)) {
    int error = filch_proc_each_thread(add_if_hosts, &cpus);
    if (filch_is_shortage(error) && filch_cpus_equal(of_main, &last.of_main)) return;
    add_places(of_main, &cpus);
  }
  if (!filch_cpus_equal(&cpus, &last.of_process)) filch_roster_move_followers(&cpus);
  int64_t cost = filch_thread_cpu_time(pthread_self()) - used_before;
  last.of_main = *of_main;
  last.of_process = cpus;
  last.expiry = filch_clock_now() + MIN_LIFE + LIFE_PER_COST * cost;
}

static bool read_affinity(struct filch_cpus *cpus, bool may_expire) {
  FILCH_CANCEL_GUARD();
  pthread_mutex_lock(&lock);
  bool is_known = filch_cpus_of_thread(getpid(), cpus);
  if (is_known) {
    bool has_expired = may_expire && filch_clock_now() >= last.expiry;
    if (has_expired || !filch_cpus_equal(cpus, &last.of_main)) survey(cpus);
    *cpus = last.of_process;
  }
  pthread_mutex_unlock(&lock);
  return is_known;
}

bool filch_affinity_refresh(struct filch_cpus *cpus) { return read_affinity(cpus, true); }

bool filch_affinity_known(struct filch_cpus *cpus) { return read_affinity(cpus, false); }

static void forget(void) {
  pthread_mutex_init(&lock, NULL);
  last = (struct survey){0};
}

FILCH_MODULE(AFFINITY, .in_child = forget)
