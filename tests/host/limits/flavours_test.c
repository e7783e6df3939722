#include "tests/host/child.h"

HOST_TEST(bp)
HOST_TEST(mb)
HOST_TEST(memb)
HOST_TEST(qsbr)
HOST_TEST(by_signal)
HOST_TEST(bp_with_the_hosts_own_fork_handlers)
HOST_TEST(a_child_that_was_forked_as_workers_came_and_went_can_exit)
HOST_TEST(pools_come_and_go_inside_the_hosts_read_section)
