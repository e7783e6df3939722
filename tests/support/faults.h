// Makes allocations and thread starts fail. It sees the calls of the library and of the test, which
// the linker redirects here, and not those inside libc, liburcu or Criterion.
#ifndef FILCH_TESTS_SUPPORT_FAULTS_H
#define FILCH_TESTS_SUPPORT_FAULTS_H

enum resource { MEMORY, THREADS };

// Grants `granted` more requests, and refuses all after those.
void fault_after(enum resource resource, long granted);
// Grants every request again. Returns how many were refused meanwhile.
long fault_clear(enum resource resource);

// Requests so far, granted or not.
long requests_for(enum resource resource);

#endif
