#include "runtime/os/jump_guard.h"

#include <stdlib.h>

void filch_task_was_left_without_returning(void *unused) {
  (void)unused;
  abort();
}
