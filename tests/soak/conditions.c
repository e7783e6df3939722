#include "tests/soak/conditions.h"

#include <dirent.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/support/check.h"
#include "tests/support/threads.h"

const char *const condition_names[CONDITIONS] = {"unhindered", "on one CPU", "beside a hog"};

static cpu_set_t all_cpus;
static struct team *hog;
static atomic_bool is_hogging;

// The pools that last have threads already. Later threads take the main thread's CPUs.
static void move_every_thread_to(const cpu_set_t *cpus) {
  DIR *threads = opendir("/proc/self/task");
  CHECK(threads != NULL);
  for (struct dirent *entry; (entry = readdir(threads)) != NULL;) {
    pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
    if (id > 0) sched_setaffinity(id, sizeof *cpus, cpus);  // fails if it has just ended
  }
  closedir(threads);
}

static void confine_to_this_cpu(void) {
  CHECK(sched_getaffinity(0, sizeof all_cpus, &all_cpus) == 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET((size_t)sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
  move_every_thread_to(&one);
}

static void burn(void *unused, unsigned index) {
  (void)unused, (void)index;
  while (is_hogging) spin_for(100 * MICROSECOND);
}

void condition_begin(enum condition condition) {
  if (condition == ON_ONE_CPU) confine_to_this_cpu();
  if (condition == BESIDE_A_HOG) {
    is_hogging = true;
    hog = team_start(1, burn, NULL);
  }
}

void condition_end(enum condition condition) {
  if (condition == ON_ONE_CPU) move_every_thread_to(&all_cpus);
  if (condition == BESIDE_A_HOG) {
    is_hogging = false;
    team_join(hog);
  }
}
