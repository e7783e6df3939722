#include "tests/host/child.h"

HOST_TEST(no_exception_passes_the_library)
HOST_TEST(backtraces_pass_the_library)
