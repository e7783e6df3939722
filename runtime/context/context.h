/*
 * What running code inherits, and what is waiting for it. A fork, a loop's piece or a group's task
 * gets the context of the code that made it, on whichever thread it runs. A separate task gets a
 * fresh one, even if it runs in place. Contexts live on stacks, and never change once entered.
 */
#ifndef FILCH_RUNTIME_CONTEXT_CONTEXT_H
#define FILCH_RUNTIME_CONTEXT_CONTEXT_H

#include <filch/group.h>

#include "deque/atomics/atomics.h"
#include "runtime/os/float_mode.h"

struct filch_context {
  filch_pool *pool;                            /* what a NULL pool means; NULL for the common one */
  struct filch_flag *flag;                     /* NULL if nothing can interrupt it */
  struct filch_cancel_scope *scope;            /* its group's; NULL outside every group */
  struct filch_held_listeners *held_listeners; /* see filch_release_callbacks */
  filch_float_state float_mode;                /* of a job's forks, or of a worker's tasks */
  bool is_workers;                             /* it is the outermost one of a worker's thread */

  const struct filch_context *outer; /* the context around it, which cannot end before it does */
  const void *holds_up;              /* a pool or group that cannot either; only ever compared */
};

/* NULL on a thread of the host that is outside the library. */
extern _Thread_local const struct filch_context *filch_current_context
    __attribute__((tls_model("initial-exec")));

/*
 * The slot that forks go to. NULL from each change of context until a job begins in the new one,
 * so the fast paths that test it need no other test.
 */
extern _Thread_local struct filch_slot *filch_current_slot
    __attribute__((tls_model("initial-exec")));

/* What a thread goes back to. */
struct filch_outer_context {
  const struct filch_context *context;
  struct filch_slot *slot;
};

static inline struct filch_outer_context filch_context_enter(const struct filch_context *context,
                                                             struct filch_slot *slot) {
  struct filch_outer_context outer = {filch_current_context, filch_current_slot};
  filch_current_context = context;
  filch_current_slot = slot;
  return outer;
}

/* False in the child of a fork() that was made inside, which has left every context for good. */
static inline bool filch_context_leave(struct filch_outer_context outer) {
  if (UNLIKELY(!filch_current_context)) return false;
  filch_current_context = outer.context;
  filch_current_slot = outer.slot;
  return true;
}

/* For more of the calling code's own work, which inherits everything. */
static inline struct filch_context filch_context_inherited(const void *holds_up) {
  const struct filch_context *outer = filch_current_context;
  struct filch_context context = outer ? *outer : (struct filch_context){0};
  context.is_workers = false;
  context.outer = outer;
  context.holds_up = holds_up;
  return context;
}

/* For work that only borrows the calling thread, and has neither its flag nor its group. */
static inline struct filch_context filch_context_fresh(struct filch_flag *flag,
                                                       const void *holds_up) {
  struct filch_context context = filch_context_inherited(holds_up);
  context.flag = flag;
  context.scope = NULL;
  return context;
}

static inline struct filch_flag *filch_current_flag(void) {
  return filch_current_context ? filch_current_context->flag : NULL;
}

static inline struct filch_cancel_scope *filch_current_cancel_scope(void) {
  return filch_current_context ? filch_current_context->scope : NULL;
}

/* Whether a pool or group cannot end before the context does. Code there must not wait for it. */
bool filch_context_holds_up(const struct filch_context *context, const void *pool_or_group);

static inline bool filch_caller_holds_up(const void *pool_or_group) {
  return filch_context_holds_up(filch_current_context, pool_or_group);
}

/* Whether any enclosing context is in a group, even if the calling code's own is not. */
bool filch_caller_is_under_a_group(void);

/* Whether the task whose flag is in `word` cannot end before the calling code does. */
bool filch_caller_is_in_task(const _Atomic uint64_t *word);

#endif
