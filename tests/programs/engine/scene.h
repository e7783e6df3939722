// What is known about a place in a program before it runs, and the rules that keep it from hanging.
//
// Only the threads of a bounded executor can run out: other pools add spares. So each such executor
// has a rank, and code that may be keeping a thread of some rank busy waits only for higher ranks.
// The exception is the one that the library promises: a task may get its own executor's futures.
#ifndef FILCH_TESTS_PROGRAMS_ENGINE_SCENE_H
#define FILCH_TESTS_PROGRAMS_ENGINE_SCENE_H

#include <stdbool.h>

struct node;

struct holder {
  unsigned rank;           // the highest whose thread may be waiting for this code
  const struct node *own;  // the executor of that rank, if a get here runs its queued tasks
};

enum wait {
  NO_WAIT,      // or one that a timeout ends
  PASSIVE,      // it runs no task, as with a completion queue
  UNTIMED_GET,  // it runs the tasks that it needs
};

// What the node directly above does with a future.
struct use {
  bool may_revoke;           // by a cancel or a timeout
  bool will_interrupt;       // without fail, if its task runs
  const struct node *feeds;  // whoever settles it may have to wait for room in this executor
};

struct scene {
  struct holder holder;
  bool is_outermost;  // on the thread of a task of `holder.own` that no other of its tasks awaits
  bool is_in_piece, has_changed_mode;  // since the piece began
  bool is_in_group;
  bool is_doomed;  // its task's flag is sure to be raised

  // For a future.
  enum wait wait;
  struct holder waiter;
  struct use use;
};

// Whether a wait of that kind for a task of `executor` must end.
bool may_wait_for(const struct node *executor, enum wait wait, struct holder waiter);
// Whether a submission must return.
bool may_submit_to(const struct node *executor, const struct scene *scene);
// Both, for a future that is made by submitting.
bool may_start_on(const struct node *executor, const struct scene *scene);

// The scenes inside a fork, loop or group; a task; a spawn or new thread; and an inline stage.
struct scene scene_of_piece(const struct scene *outer);
struct scene scene_of_task(const struct scene *outer, const struct node *executor);
struct scene scene_apart(const struct scene *outer);
struct scene scene_on_any_thread(const struct scene *outer);

// The scene of a future that is awaited from `outer`.
struct scene scene_awaited(const struct scene *outer, enum wait wait);

// A `plan` for features whose parts are all pieces.
bool plan_pieces(struct node *node, const struct scene *scene, struct scene *parts);

#endif
