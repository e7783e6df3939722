// What the process that runs a program tells the one that watches it, through shared memory.
#ifndef FILCH_TESTS_PROGRAMS_ENGINE_VERDICT_H
#define FILCH_TESTS_PROGRAMS_ENGINE_VERDICT_H

#include "tests/programs/engine/program.h"

enum fault {
  NO_FAULT,
  FAULT_HANG,
  FAULT_CRASH,
  FAULT_RESULT,
  FAULT_STATUS,
  FAULT_ONCE,
  FAULT_FLAG,
  FAULT_GROUP,
  FAULT_MODE,
  FAULT_STRANGER,
  FAULT_CALLBACK,
  FAULT_DEADLINE,
  FAULT_MEMORY,
  FAULTS,
};

extern const char *const fault_names[FAULTS];

enum phase { NOT_BEGUN, UNDER_WAY, ENDED };

struct verdict {
  _Atomic enum fault fault;
  unsigned culprit;  // a node's id, or 0
  char message[200];
  atomic_ulong progress;
  long bytes_kept;  // while it waits for the library to give them back
  bool is_finalised;
  atomic_uchar phases[MAX_NODES + 1];  // by id
};

extern struct verdict *shared_verdict;
extern bool is_ignored[FAULTS];

// Ends the program's process, unless the fault is one to ignore. `node` may be NULL.
__attribute__((format(printf, 3, 4))) void report(enum fault fault, const struct node *node,
                                                  const char *format, ...);

#define EXPECT(condition, ...) ((condition) ? (void)0 : report(__VA_ARGS__))

void expect_status(const struct node *node, filch_status status, bool is_accounted_for,
                   const char *call);

// For calls that nothing in a program can make fail.
#define MUST(node, call) expect_status(node, call, false, #call)

void note_phase(const struct node *node, enum phase phase);
void note_progress(void);

#endif
