#include "executor/future/handover.h"

#include "executor/core/callback_pool.h"
#include "executor/future/body_context.h"
#include "executor/future/listener.h"

struct handover {
  struct filch_task *task;
  struct filch_link *links;
  _Atomic size_t *away;
  filch_pool *pool; /* its worker would have run them, so it does not end before they have */
};

static void take_over(void *context) {
  struct handover handover = *(struct handover *)context;
  free(context);
  struct filch_context own = filch_context_fresh(NULL, handover.pool);
  own.pool = NULL; /* the relay's threads are not for forks */
  struct filch_outer_context outer = filch_context_enter(&own, NULL);
  if (handover.links) filch_links_take_over(handover.links, handover.away);
  if (handover.task) {
    filch_task_stop(handover.task);
    filch_future_unref(&handover.task->future);
  }
  filch_links_run();
  filch_exit_if_forked();
  filch_context_leave(outer);
  if (handover.pool) filch_crew_let_go(handover.pool);
}

static bool hand_over(struct filch_task *task, struct filch_link *links, _Atomic size_t *away) {
  struct handover *handover = filch_relay_prepare() ? NULL : malloc(sizeof *handover);
  if (!handover) return false;
  filch_pool *pool = filch_current_worker ? filch_current_worker->lane.pool : NULL;
  *handover = (struct handover){task, links, away, pool};
  if (task) filch_future_ref(&task->future);
  if (pool) filch_crew_hold(pool);
  if (filch_relay_run(take_over, handover)) return true;
  if (pool) filch_crew_let_go(pool);
  if (task) filch_future_unref(&task->future);
  free(handover);
  return false;
}

bool filch_hand_over_links(struct filch_link *links, _Atomic size_t *away) {
  return hand_over(NULL, links, away);
}

bool filch_hand_over_cleanup(struct filch_task *task) { return hand_over(task, NULL, NULL); }
