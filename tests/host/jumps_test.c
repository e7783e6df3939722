#include <signal.h>

#include "tests/host/child.h"

HOST_TEST(a_task_may_jump_within_its_body)
HOST_TEST_ENDING(a_jump_into_an_outer_join_is_fatal, 128 + SIGABRT)
HOST_TEST_ENDING(a_jump_into_an_outer_task_is_fatal, 128 + SIGABRT)
HOST_TEST_ENDING(the_end_of_a_thread_that_jumped_out_is_fatal, 128 + SIGABRT)
HOST_TEST_ENDING(ending_a_thread_in_a_join_is_fatal_at_once, 128 + SIGABRT)
HOST_TEST_ENDING(ending_a_worker_is_fatal, 128 + SIGABRT)
