// Starting a test's own threads, and watching the process's threads through /proc.
#ifndef FILCH_TESTS_SUPPORT_THREADS_H
#define FILCH_TESTS_SUPPORT_THREADS_H

#include <stdbool.h>

// Threads named "team", each calling `main(context, index)`.
struct team *team_start(unsigned size, void (*main)(void *context, unsigned index), void *context);
// Waits for them all and frees the team.
void team_join(struct team *team);

// These cover the threads whose names begin with `prefix`.
unsigned thread_count(const char *prefix);
unsigned long context_switches(const char *prefix);
// Returns once all of them have been blocked at the same moment.
void await_asleep(const char *prefix);

// Confines the calling thread, and those it starts, to `count` CPUs. False if it has fewer.
bool confine_thread_to_cpus(unsigned count);
// The same, and then every other thread to those CPUs.
bool confine_to_cpus(unsigned count);

#endif
