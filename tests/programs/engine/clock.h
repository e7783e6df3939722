// Time for a program. One runner links real_clock.c, and the other virtual_clock.c.
#ifndef FILCH_TESTS_PROGRAMS_ENGINE_CLOCK_H
#define FILCH_TESTS_PROGRAMS_ENGINE_CLOCK_H

#include "tests/programs/engine/program.h"

void clock_start(void);
void clock_stop(void);

// Call right after giving `future` a timeout. The virtual clock then checks that it is not late.
void expect_settled_within(struct node *node, filch_future *future, int64_t timeout_ns);

#endif
