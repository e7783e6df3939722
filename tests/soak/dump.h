// What a hang or a crash leaves on stderr: the seed, the unfinished tasks and each worker's state.
#ifndef FILCH_TESTS_SOAK_DUMP_H
#define FILCH_TESTS_SOAK_DUMP_H

// Has every failed check and crash dump the state, and so does the alarm that marks a hang.
void dump_on_failure(void);

// Says what is under way, and how long it may take before it counts as a hang.
void dump_unless_done_in(unsigned seconds, unsigned workers, const char *condition);

#endif
