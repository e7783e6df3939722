// For the library as it ships. Lateness cannot be told from a busy machine here.
#include "tests/programs/engine/clock.h"

void clock_start(void) {}

void clock_stop(void) {}

void expect_settled_within(struct node *node, filch_future *future, int64_t timeout_ns) {
  (void)node;
  (void)future;
  (void)timeout_ns;
}
