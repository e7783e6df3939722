#include "executor/lifecycle.h"

#include "executor/core/backlog.h"
#include "executor/core/drops.h"
#include "executor/future/body_context.h"
#include "executor/future/listener.h"
#include "executor/monitor/monitor.h"
#include "executor/schedule/schedule.h"
#include "runtime/base/status.h"
#include "runtime/group/group.h"
#include "runtime/pool/wait.h"

static void drain(struct filch_drops *drops) {
  filch_pool *pool = drops->executor->pool;
  filch_crew_close(pool);
  STORE(&pool->is_interrupted, true, SEQ_CST); /* against waiters, who subscribe and then look */
  filch_waitlist_wake(&pool->interruptible, NULL);
  for (struct filch_job job; filch_backlog_take(drops->executor, &job);) {
    filch_drops_add(drops, job, FILCH_SHUT_DOWN);
  }
  filch_gate_open(&pool->room);
}

/* If it `stops`, it also drops what is queued and interrupts what is running. */
static void shut_down(struct filch_drops *drops, bool stops) {
  filch_executor *executor = drops->executor;
  struct filch_task_context own;
  filch_task_context_enter(&own, executor, NULL);
  filch_executor_pin(executor); /* whoever sees it terminate may destroy it */
  filch_crew_hold(executor->pool);

  filch_executor_state was = FILCH_EXECUTOR_RUNNING;
  if (stops) {
    was = EXCHANGE(&executor->state, FILCH_EXECUTOR_STOP, SEQ_CST);
  } else {
    CAS(&executor->state, &was, FILCH_EXECUTOR_SHUTDOWN, SEQ_CST, SEQ_CST);
  }
  if (was == FILCH_EXECUTOR_RUNNING) filch_schedule_close(executor);
  filch_gate_open(&executor->pool->room);
  if (stops) drain(drops);
  filch_schedule_drop_unwanted(drops);

  filch_crew_let_go(executor->pool);
  filch_executor_unpin(executor);
  filch_task_context_leave(&own);
}

void filch_lifecycle_shut_down(filch_executor *executor) {
  shut_down(&(struct filch_drops){.executor = executor}, false);
}

static filch_status check_and_shut_down(struct filch_drops drops, bool stops) {
  if (!drops.executor) {
    return filch_fail_because(FILCH_INVALID, "the common executor never shuts down");
  }
  if (filch_pool_check_own(drops.executor->pool)) return FILCH_INHERITED;
  shut_down(&drops, stops);
  return FILCH_OK;
}

filch_status filch_executor_shutdown(filch_executor *executor) {
  return check_and_shut_down((struct filch_drops){.executor = executor}, false);
}

filch_status filch_executor_shutdown_now(filch_executor *executor,
                                         void (*report)(void *user, const filch_task_view *task),
                                         void *user) {
  struct filch_drops drops = {.executor = executor, .report = report, .user = user};
  return check_and_shut_down(drops, true);
}

/* Untested order (state): it is only reported, and termination is told by the phase. */
filch_executor_state filch_executor_state_of(filch_executor *executor) {
  if (!executor) return FILCH_EXECUTOR_RUNNING;
  if (filch_pool_is_inherited(executor->pool)) return FILCH_EXECUTOR_TERMINATED;
  uint32_t phase = LOAD(&executor->pool->crew.phase, SEQ_CST);
  return phase == FILCH_PHASE_ENDED    ? FILCH_EXECUTOR_TERMINATED
         : phase == FILCH_PHASE_ENDING ? FILCH_EXECUTOR_TIDYING
                                       : LOAD(&executor->state, SEQ_CST);
}

static bool has_terminated(void *executor) {
  return filch_executor_state_of(executor) == FILCH_EXECUTOR_TERMINATED;
}

static filch_status check_can_await(const filch_executor *executor) {
  if (!executor) return filch_fail_because(FILCH_INVALID, "the common executor never terminates");
  if (filch_pool_check_own(executor->pool)) return FILCH_INHERITED;
  if (!filch_caller_holds_up_executor(executor)) return FILCH_OK;
  return filch_fail_because(FILCH_WOULD_DEADLOCK,
                            "an executor's own task or hook cannot wait for its end");
}

filch_status filch_executor_await_termination(filch_executor *executor, int64_t timeout_ns) {
  filch_status status = check_can_await(executor);
  if (status) return status;
  filch_links_flush(); /* its tasks may be waiting for one of them */
  status = filch_wait(&(struct filch_wait){.is_ready = has_terminated,
                                           .arg = executor,
                                           .gate = &executor->pool->crew.ended,
                                           .timeout_ns = timeout_ns,
                                           .is_interruptible = true});
  return status ? filch_fail(status) : FILCH_OK;
}

filch_status filch_executor_destroy(filch_executor *executor) {
  filch_status status = check_can_await(executor);
  if (status) return status;
  filch_executor_shutdown(executor);
  filch_links_flush(); /* its tasks may be waiting for one of them */
  filch_monitor_stop(executor, &executor->scaler);
  filch_monitor_stop(executor, &executor->alarms);
  filch_crew_await_end(executor->pool);
  filch_groups_close(executor->pool);
  filch_registry_remove(executor->pool);
  filch_executor_unpin(executor);
  return FILCH_OK;
}
