#include "executor/core/backlog.h"

#include "runtime/rcu/rcu.h"
#include "runtime/scheduler/callback_pool.h"

_Thread_local unsigned filch_submissions __attribute__((tls_model("initial-exec")));

void filch_backlog_compact(filch_executor *executor) {
  if (!filch_injector_is_cluttered(executor->pool) || filch_pool_is_inherited(executor->pool))
    return;
  struct filch_job *spent;
  size_t count = filch_injector_compact(executor->pool, filch_job_is_spent, &spent);
  for (size_t i = 0; i < count; i++) filch_task_release(spent[i].arg);
  free(spent);
}

/* This clears the flag and then counts tombstones. A revoker adds one and then sets the flag. */
static void compact_and_unpin(void *context) {
  filch_executor *executor = context;
  STORE(&executor->awaits_compaction, false, SEQ_CST);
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
  /* Once the task is revoked, only this read section keeps its executor from being freed. */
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
