#include <signal.h>

#include "tests/host/child.h"

HOST_TEST(fibers_may_switch_between_calls)
HOST_TEST(a_body_may_switch_if_calls_nest)
HOST_TEST_ENDING(interleaved_loops_are_fatal, 128 + SIGABRT)
HOST_TEST_ENDING(interleaved_joins_are_fatal, 128 + SIGABRT)
HOST_TEST_ENDING(interleaved_sorts_are_fatal, 128 + SIGABRT)
HOST_TEST_ENDING(interleaved_groups_are_fatal, 128 + SIGABRT)
HOST_TEST_ENDING(a_loop_interleaved_with_a_group_is_fatal, 128 + SIGABRT)
HOST_TEST_ENDING(resuming_a_loop_whose_job_has_ended_is_fatal, 128 + SIGABRT)
