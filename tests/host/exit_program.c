#include <filch/filch.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/host/scenario.h"

static void exit_with_7(void *unused) {
  (void)unused;
  exit(7);
}

SCENARIO(a_task_ends_the_process) {
  CHECK(filch_spawn(NULL, exit_with_7, NULL) == FILCH_OK);
  for (;;) pause();
}
