// The pools and executors that a program makes. A NULL executor is the common one.
#ifndef FILCH_TESTS_PROGRAMS_FEATURES_VENUES_H
#define FILCH_TESTS_PROGRAMS_FEATURES_VENUES_H

#include "tests/programs/engine/program.h"

// What an executor's configuration allows.
bool is_bounded(const struct node *executor);
bool has_one_thread(const struct node *executor);
bool can_fill(const struct node *executor);
bool cancels_delayed_tasks(const struct node *executor);
bool runs_on_caller(const struct node *executor);
bool waits_for_room(const struct node *executor);  // without a time limit
bool may_discard(const struct node *executor);
bool reports_drops(const struct node *executor);

// Whether the executor has had cause to refuse or drop a task with that status.
bool may_turn_away(const struct node *executor, filch_status status);
// Reports a fault unless the node's submission was accepted, or was refused with cause.
void check_submission(const struct node *node, filch_status status);
bool has_any_shutdown_begun(void);

// Work that nobody awaits can outlive a venue, and calls on one must have returned before it is
// destroyed. So a node borrows its venue for the call. Too late, it gets false or the common pool.
bool borrow_executor(struct node *node, filch_executor **executor);
void return_executor(struct node *node);
filch_pool *borrow_pool(struct node *node);
void return_pool(struct node *node, filch_pool *pool);

#endif
