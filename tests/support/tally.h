// One counter for each job, to show that every job ran exactly once.
#ifndef FILCH_TESTS_SUPPORT_TALLY_H
#define FILCH_TESTS_SUPPORT_TALLY_H

#include <stdatomic.h>
#include <stddef.h>

atomic_uint *tally_create(size_t jobs);

// A task. Its argument is one of the counters.
void tally_mark(void *counter);

// Fails the test unless every counter is 1, and frees them.
void tally_finish(atomic_uint *tally, size_t jobs);

#endif
