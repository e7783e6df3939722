// Gives each fibre its own thread-local variables and errno, by swapping the real ones.
#ifndef FILCH_TESTS_MODEL_CHECKER_LOCALS_H
#define FILCH_TESTS_MODEL_CHECKER_LOCALS_H

#include <stdbool.h>

// At the start of an execution, for thread 0.
void locals_start(void);
// For a new thread that has yet to run.
void locals_reset(int thread);
void locals_switch(int from, int to);

// Such an address means something different to each thread.
bool locals_include(const void *address);

#endif
