// Running a program, with the checks that apply to every node.
#ifndef FILCH_TESTS_PROGRAMS_ENGINE_INTERPRET_H
#define FILCH_TESTS_PROGRAMS_ENGINE_INTERPRET_H

#include "tests/programs/engine/verdict.h"

// Every step counts as holding a lock that only its own descendants do without. The lock is a
// mark on the thread, so that a breach is reported by name and not as a hang.
struct whereabouts {
  const struct node *step;  // the innermost on this thread
  enum { IN_NO_WAIT, IN_GET, IN_TIMED_WAIT } wait;
};

extern _Thread_local struct whereabouts here;

// Runs the program in the calling process, which must not have used the library yet.
void interpret(struct program *program);

// Runs a step whose context has been set, and gives its value.
uint64_t run_step(struct node *step);
// Runs a part in the node's own context.
uint64_t run_part(struct node *node, unsigned part);

filch_future *start_future(struct node *future, struct context context);

bool may_give(struct node *future, filch_outcome outcome);
void check_outcome(struct node *future, filch_outcome outcome);
// The outcome of a future that has settled.
filch_outcome outcome_of(filch_future *future);

// The future to go on with after the library has refused the node's task.
filch_future *refusal(struct node *node);

// In a callback of the task with that body.
void check_callback(struct node *body, const char *callback);

// Call as a piece begins. The first waits a moment for a second, or else few would change threads.
void linger(struct node *node);

// Waits for a count as a program's own code would, having declared that it blocks.
void block_until(atomic_uint *count, unsigned wanted);

// Has `finish(node)` called once nothing is owed.
void at_end(struct node *node, void (*finish)(struct node *node));

#endif
