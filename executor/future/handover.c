#include "executor/future/handover.h"
#include "executor/future/body_context.h"
#include "runtime/pool/phase.h"
#include "runtime/scheduler/callback_pool.h"

struct handover {
  void (*fn)(void *a, void *b);
  void *a, *b;
  filch_pool *pool; /* its worker would have run it, so it does not end before that is done */
};

static void take_over(void *context) {
  struct handover handover = *(struct handover *)context;
  free(context);
  struct filch_context own = filch_context_fresh(NULL, handover.pool);
  own.pool = NULL; /* the callback pool's threads are not for forks */
  struct filch_outer_context outer = filch_context_enter(&own, NULL);
  handover.fn(handover.a, handover.b);
  filch_exit_if_forked();
  filch_context_leave(outer);
  if (handover.pool) filch_pool_let_go(handover.pool);
}

bool filch_hand_over(void (*fn)(void *a, void *b), void *a, void *b) {
  struct handover *handover = filch_callback_pool_prepare() ? NULL : malloc(sizeof *handover);
  if (!handover) return false;
  filch_pool *pool = filch_worker_pool(filch_current_worker);
  *handover = (struct handover){fn, a, b, pool};
  if (pool) filch_pool_hold(pool);
  if (filch_callback_pool_run(take_over, handover)) return true;
  if (pool) filch_pool_let_go(pool);
  free(handover);
  return false;
}
