#include "runtime/os/proc.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "deque/atomics/atomics.h"
#include "runtime/process/hooks.h"

/* From the kernel's linux/sched.h, to which proc(5) refers. */
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10

/* A thread's number in each namespace, from that of /proc to its own. */
struct numbers {
  pid_t entry, id;
  int count;
};

/* 0 until it is known, and 1 if /proc is of the process's own namespace. */
static _Atomic int known_depth;

/* A child may be the first process of a new namespace. */
static void forget_depth(void) { STORE(&known_depth, 0, RELAXED); }

FILCH_MODULE(PROC, .in_child = forget_depth)

static FILE *open_of(pid_t entry, const char *name) {
  char path[48];
  snprintf(path, sizeof path, "/proc/self/task/%d/%s", (int)entry, name);
  return fopen(path, "re");
}

/* Closes `status`. The count is 0 if that is NULL or cannot be read. */
static struct numbers read_numbers(FILE *status) {
  struct numbers numbers = {0};
  if (!status) return numbers;
  for (char line[320]; !numbers.count && fgets(line, sizeof line, status);) {
    if (strncmp(line, "NSpid:", 6) != 0) continue;
    char *rest = line + 6;
    for (long number; (number = strtol(rest, &rest, 10)) > 0; numbers.count++) {
      numbers.id = (pid_t)number;
      if (!numbers.count) numbers.entry = numbers.id;
    }
  }
  if (!numbers.count && feof(status)) numbers.count = 1; /* a kernel without PID namespaces */
  fclose(status);
  return numbers;
}

static int depth(void) {
  int found = LOAD(&known_depth, RELAXED);
  if (found) return found;
  found = read_numbers(fopen("/proc/self/status", "re")).count;
  if (found) STORE(&known_depth, found, RELAXED);
  return found;
}

pid_t filch_proc_own_entry(void) {
  return depth() > 1 ? read_numbers(fopen("/proc/thread-self/status", "re")).entry : gettid();
}

int filch_proc_each_thread(void (*visit)(pid_t id, pid_t entry, void *context), void *context) {
  int namespaces = depth();
  DIR *threads = namespaces ? opendir("/proc/self/task") : NULL;
  if (!threads) return errno;
  for (const struct dirent *each; (each = readdir(threads));) {
    pid_t entry = (pid_t)strtol(each->d_name, NULL, 10);
    pid_t id = entry && namespaces > 1 ? read_numbers(open_of(entry, "status")).id : entry;
    if (id) visit(id, entry, context);
  }
  closedir(threads);
  return 0;
}

bool filch_proc_runs_user_code(pid_t entry) {
  FILE *file = open_of(entry, "stat");
  if (!file) return false;
  char start[192] = "";
  size_t length = fread(start, 1, sizeof start - 1, file);
  fclose(file);
  /* The flags are the seventh field after the name, which may hold anything. */
  const char *field = length ? strrchr(start, ')') : NULL;
  for (int i = 0; field && i < 7; i++) field = strchr(field + 1, ' ');
  return field && !(strtoul(field, NULL, 10) & (PF_EXITING | PF_IO_WORKER));
}
