#include "bench/workloads/memory/resident.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { IDLE_MICROSECONDS = 300000 };

double anonymous_kib(void) {
  static const char label[] = "Anonymous:";
  FILE *file = fopen("/proc/self/smaps_rollup", "r");
  if (!file) err(1, "/proc/self/smaps_rollup");
  char line[256];
  while (fgets(line, sizeof line, file)) {
    if (strncmp(line, label, strlen(label)) != 0) continue;
    (void)fclose(file);
    return strtod(line + strlen(label), NULL);
  }
  errx(1, "/proc/self/smaps_rollup has no '%s'", label);
}

void let_memory_settle(void) { usleep(IDLE_MICROSECONDS); }
