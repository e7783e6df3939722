#include "tests/host/child.h"

HOST_TEST(threads_come_and_go_by_the_hundred)
HOST_TEST(no_call_is_a_cancellation_point)
HOST_TEST(calls_that_succeed_leave_errno_alone)
