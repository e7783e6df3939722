#include "tests/host/child.h"

HOST_TEST(common_executor)
HOST_TEST(own_executor)
HOST_TEST(policies_and_contexts)
HOST_TEST(invoking)
HOST_TEST(stages)
HOST_TEST(gathering)
HOST_TEST(scheduling)
HOST_TEST(timeouts)
HOST_TEST(monitors_and_metrics)
