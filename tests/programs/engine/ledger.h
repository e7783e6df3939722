// Exactly once: the accounts of each task's body, cleanup and result. A task is known by the node
// that is its body, which is also the argument that the library is given.
#ifndef FILCH_TESTS_PROGRAMS_ENGINE_LEDGER_H
#define FILCH_TESTS_PROGRAMS_ENGINE_LEDGER_H

#include "tests/programs/engine/context.h"

// The errors of a task that is meant to fail, and of the future that stands in for a refused one.
enum { PLANNED_ERROR = 7, REFUSAL_ERROR = 8 };

struct box {
  struct node *maker;
  uint64_t value;
  atomic_uint fills, destructions;
};

struct job {
  bool fails;
  struct flag flag;
  struct box result;
  const void *_Atomic host;  // the get that ran it in place
  atomic_bool is_open, must_not_run;
  atomic_uint starts, ends, drops, cleanups;
};

// The program is not over until each `owe` has its `repay`.
void owe(void);
void repay(void);
bool is_anything_owed(void);

// Call before handing the task over. Then either its cleanup is due, or `job_refused` is.
void job_open(struct node *body, struct context context);
void job_refused(struct node *body);
void job_clean_up(void *arg);
// Its executor has reported that it will not run, or not again.
void job_dropped(struct node *body);

// Around the body, for a task that does more than run it.
void job_begin(struct node *body);
void job_end(struct node *body);

// Runs the body and boxes its value, or fails as planned.
int job_call(void *arg, void **result);
// Opens the job as a task of `executor`.
filch_callable job_callable(struct node *body, struct node *executor, bool fails);

// Whether the job has ended with that outcome. In `outcome`, ANY_VALUE stands for any.
bool job_may_give(struct node *body, filch_outcome outcome);
#define ANY_VALUE ((void *)1)

static inline bool is_no_value(const void *value) { return !value || value == ANY_VALUE; }

void *box_fill(struct node *maker, uint64_t value);
void box_destroy(void *arg);
// Whether `value` is the node's box. If so, it must be alive and hold the serial value.
bool is_box_of(struct node *maker, void *value);

// Checks the node and its descendants, once nothing is owed.
void ledger_audit(struct node *node);

#endif
