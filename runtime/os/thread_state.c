#include "runtime/os/thread_state.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/os/clock.h"
#include "runtime/os/proc.h"

int64_t filch_thread_cpu_time(pthread_t thread) {
  clockid_t clock;
  struct timespec used;
  if (pthread_getcpuclockid(thread, &clock) != 0 || clock_gettime(clock, &used) != 0) return 0;
  return used.tv_sec * SECONDS + used.tv_nsec;
}

bool filch_thread_is_asleep(pid_t id) {
  char path[48], start[64] = "";
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", (int)id);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  ssize_t length = read(file, start, sizeof start - 1);
  close(file);
  /* The line starts "id (name) state", and the name may hold parentheses. */
  const char *name_end = length > 0 ? strrchr(start, ')') : NULL;
  return name_end && name_end[1] && (name_end[2] == 'S' || name_end[2] == 'D');
}

pid_t filch_thread_id(void) { return filch_proc_own_entry(); }
