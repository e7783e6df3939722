#include "tests/support/threads.h"

#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/latch.h"

struct member {
  struct team *team;
  pthread_t thread;
};

struct team {
  void (*main)(void *, unsigned);
  void *context;
  struct latch named;
  unsigned size;
  struct member members[];
};

static void *run_member(void *arg) {
  struct member *member = arg;
  struct team *team = member->team;
  pthread_setname_np(pthread_self(), "team");
  latch_arrive(&team->named);
  team->main(team->context, (unsigned)(member - team->members));
  return NULL;
}

struct team *team_start(unsigned size, void (*main)(void *context, unsigned index), void *context) {
  struct team *team = malloc(sizeof *team + size * sizeof team->members[0]);
  CHECK(team != NULL);
  *team = (struct team){main, context, {(int)size}, size};
  for (struct member *member = team->members; member < team->members + size; member++) {
    member->team = team;
    CHECK(pthread_create(&member->thread, NULL, run_member, member) == 0);
  }
  latch_wait(&team->named);
  return team;
}

void team_join(struct team *team) {
  for (unsigned i = 0; i < team->size; i++) pthread_join(team->members[i].thread, NULL);
  free(team);
}

struct census {
  unsigned threads, asleep;
  unsigned long switches;
};

static const char *value_of(const char *status, const char *key) {
  const char *found = strstr(status, key);
  CHECK(found != NULL);
  return found + strlen(key);
}

static void count_thread(const char *id, const char *prefix, struct census *census) {
  char path[300], status[16384];
  snprintf(path, sizeof path, "/proc/self/task/%s/status", id);
  FILE *file = fopen(path, "re");
  if (file == NULL) return;  // it has just ended
  size_t length = fread(status, 1, sizeof status - 1, file);
  fclose(file);
  status[length] = '\0';
  if (length == 0 || strncmp(value_of(status, "Name:\t"), prefix, strlen(prefix)) != 0) return;
  census->threads++;
  census->asleep += *value_of(status, "\nState:\t") == 'S';
  census->switches += strtoul(value_of(status, "\nvoluntary_ctxt_switches:"), NULL, 10) +
                      strtoul(value_of(status, "\nnonvoluntary_ctxt_switches:"), NULL, 10);
}

static struct census take_census(const char *prefix) {
  struct census census = {0};
  DIR *threads = opendir("/proc/self/task");
  CHECK(threads != NULL);
  for (struct dirent *entry; (entry = readdir(threads)) != NULL;) {
    if (entry->d_name[0] != '.') count_thread(entry->d_name, prefix, &census);
  }
  closedir(threads);
  return census;
}

unsigned thread_count(const char *prefix) { return take_census(prefix).threads; }

unsigned long context_switches(const char *prefix) { return take_census(prefix).switches; }

// A census is no snapshot, but two that agree show that nothing ran between them.
static bool are_asleep(const char *prefix) {
  struct census first = take_census(prefix);
  if (first.asleep < first.threads) return false;
  sleep_for(MILLISECOND);
  struct census second = take_census(prefix);
  return second.asleep == second.threads && second.switches == first.switches;
}

void await_asleep(const char *prefix) { AWAIT(are_asleep(prefix)); }

bool confine_thread_to_cpus(unsigned count) {
  cpu_set_t cpus;
  CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
  for (int cpu = 0; (unsigned)CPU_COUNT(&cpus) > count; cpu++) CPU_CLR(cpu, &cpus);
  CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
  return (unsigned)CPU_COUNT(&cpus) == count;
}

bool confine_to_cpus(unsigned count) {
  bool has_enough = confine_thread_to_cpus(count);
  cpu_set_t cpus;
  CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
  DIR *threads = opendir("/proc/self/task");
  CHECK(threads != NULL);
  for (struct dirent *entry; (entry = readdir(threads)) != NULL;) {
    pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
    if (id > 0) sched_setaffinity(id, sizeof cpus, &cpus);  // fails if it has just ended
  }
  closedir(threads);
  return has_enough;
}
