// What the features that make or revoke a task have in common. Its body is the node's last part.
#ifndef FILCH_TESTS_PROGRAMS_FEATURES_TASKS_H
#define FILCH_TESTS_PROGRAMS_FEATURES_TASKS_H

#include "tests/programs/engine/program.h"

static inline struct node *body_of(const struct node *node) {
  return node->parts[node->part_count - 1];
}

// The outcome is the body's, or the executor has turned the task away.
bool task_may_give(struct node *node, filch_outcome outcome);

// One of the node's futures may give it.
bool some_part_may_give(struct node *node, filch_outcome outcome);

// Call after a submission that borrowed its executor. Gives the future to go on with.
filch_future *end_submission(struct node *node, filch_status status, filch_future *future);

// The job that revoking this future reaches, or NULL.
struct job *job_behind(struct node *future);

// Adjusts the scene of a future that is cancelled or given a timeout.
void plan_revocation(struct scene *part, bool will_interrupt);

#endif
