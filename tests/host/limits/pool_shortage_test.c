#include "tests/host/child.h"

HOST_TEST(own_pool)
HOST_TEST(common_pool)
HOST_TEST(spares)
HOST_TEST(a_waiting_worker_gets_its_spare_once_a_thread_can_be_had)
HOST_TEST(loops_and_sorts)
HOST_TEST(groups)
HOST_TEST(the_address_space_is_full)
HOST_TEST(memory_is_given_back_at_the_limit_on_threads)
