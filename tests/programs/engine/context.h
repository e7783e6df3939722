// A model of what work inherits: its task's flag, its group and its floating-point mode.
//
// Races leave a time in which either answer is right. So whoever raises a flag or stops a group
// says beforehand that it may be seen, and afterwards that it must be.
#ifndef FILCH_TESTS_PROGRAMS_ENGINE_CONTEXT_H
#define FILCH_TESTS_PROGRAMS_ENGINE_CONTEXT_H

#include <filch/filch.h>
#include <stdatomic.h>

struct node;

struct flag {
  atomic_bool may_be_raised, is_raised;
  struct node *executor;  // whose `shutdown_now` raises it
};

struct group {
  filch_group *handle;
  struct group *outer;
  atomic_bool may_be_stopped, is_stopped;
};

enum mode { TO_NEAREST, UPWARD, DOWNWARD, TOWARD_ZERO, FLUSHING, MODES };

// All zeros is the context of a new thread.
struct context {
  struct flag *flag;
  bool may_outlive_task;  // and so need not see its flag
  bool is_taskless;       // it is on some pool, whose `shutdown_now` it may see
  struct group *group;
  enum mode mode;
};

// Reports a fault of `node` unless the calling thread is in `context`.
void check_context(const struct node *node, const struct context *context);

bool may_be_interrupted(const struct context *context);
bool may_be_stopped(const struct group *group);
bool must_be_stopped(const struct group *group);

// Call before any `shutdown_now`.
void announce_stop(void);

void set_mode(enum mode mode);

#endif
