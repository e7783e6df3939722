#include "tests/host/child.h"

HOST_TEST_ENDING(a_task_ends_the_process, 7)
