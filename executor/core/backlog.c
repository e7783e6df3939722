#include "executor/core/backlog.h"

#include "runtime/rcu/rcu.h"
#include "runtime/scheduler/callback_pool.h"

_Thread_local unsigned filch_submissions __attribute__((tls_model("initial-exec")));

static bool is_spent(struct filch_job job) {
  const struct filch_task *task = filch_task_in(job);
  return task && (filch_future_flags(&task->future) & FUTURE_STARTED);
}

void filch_backlog_compact(filch_executor *executor) {
  if (!filch_injector_is_cluttered(executor->pool) || filch_pool_is_inherited(executor->pool))
    return;
  struct filch_job *spent;
  size_t count = filch_injector_compact(executor->pool, is_spent, &spent);
  for (size_t i = 0; i < count; i++) filch_task_release(spent[i].arg);
  free(spent);
}

static void compact_and_unpin(void *context) {
  filch_executor *executor = context;
  STORE(&executor->awaits_compaction, false, SEQ_CST); /* before the look at the tombstone count */
  filch_backlog_compact(executor);
  filch_executor_unpin(executor);
}

/* For a thread that may run no user code. It takes over a pin. */
static void compact_later(filch_executor *executor) {
  if (!EXCHANGE(&executor->awaits_compaction, true, SEQ_CST)) {
    if (!filch_callback_pool_prepare() && filch_callback_pool_run(compact_and_unpin, executor))
      return;
    STORE(&executor->awaits_compaction, false, RELAXED);
  }
  filch_executor_unpin(executor);
}

bool filch_backlog_revoke(filch_future *future, uint64_t *state, uint64_t next) {
  /* Only the queued task keeps its executor from being destroyed. After that, this section does. */
  filch_rcu_enter();
  bool won = CAS(&future->state, state, next, SEQ_CST, SEQ_CST);
  RACE_POINT("revoke queued");
  filch_executor *executor = filch_task_of(future)->executor;
  bool is_cluttered = won && filch_executor_write_off(executor, 1) % FILCH_TENDING_GAP == 0 &&
                      filch_injector_is_cluttered(executor->pool) &&
                      filch_pool_try_pin(executor->pool);
  filch_rcu_leave();
  if (is_cluttered) compact_later(executor);
  return won;
}
