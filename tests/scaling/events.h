// Counts what the scheduler does. The linker sends the library's own calls here.
#ifndef FILCH_TESTS_SCALING_EVENTS_H
#define FILCH_TESTS_SCALING_EVENTS_H

enum event {
  STEAL_ATTEMPT,  // on a deque; a worker that takes its own spawned task makes one too
  SLOT_VISIT,     // for any reason, an attempt included
  WAKE_UP,        // a futex call
  BARRIER,        // a membarrier call
  EVENTS
};

unsigned long events_so_far(enum event event);

// Pools that are created from now on behave as on a machine with that many CPUs.
void pretend_cpus(unsigned count);

#endif
