#include "executor/lifecycle.h"

#include "executor/backlog.h"
#include "executor/link.h"
#include "executor/monitor.h"
#include "executor/schedule.h"
#include "executor/scope.h"
#include "executor/task.h"
#include "executor/wait.h"
#include "runtime/status.h"

void filch_lifecycle_drop(filch_executor *executor, struct filch_job job,
                          const struct filch_reporter *reporter) {
  struct filch_task *task = filch_task_in(job);
  if (!task) FETCH_SUB(&executor->unqueued, 1, RELAXED);
  /* Starting it keeps a cancel from running its cleanup while it is being reported. */
  bool is_unstarted = !task || filch_task_start(task);
  if (is_unstarted && reporter && reporter->report) {
    filch_task_view view = filch_job_view(job);
    reporter->report(reporter->user, &view);
  }
  if (!task) return;
  if (is_unstarted) filch_task_skip(task, FILCH_SHUT_DOWN);
  filch_task_retire(task);
  filch_links_run();
}

static void drain(filch_executor *executor, const struct filch_reporter *reporter) {
  filch_crew_close(executor->pool);
  filch_wait_interrupt_workers(executor);
  for (struct filch_job job; filch_backlog_take(executor, &job);) {
    filch_lifecycle_drop(executor, job, reporter);
  }
  filch_gate_open(&executor->pool->room);
}

void filch_lifecycle_shut_down(filch_executor *executor, const struct filch_reporter *reporter) {
  struct filch_scope scope;
  filch_scope_enter(&scope, executor, NULL);
  filch_executor_pin(executor); /* whoever sees it terminate may destroy it */
  filch_crew_hold(executor->pool);

  filch_executor_state was = FILCH_EXECUTOR_RUNNING;
  if (reporter) {
    was = EXCHANGE(&executor->state, FILCH_EXECUTOR_STOP, SEQ_CST);
  } else {
    CAS(&executor->state, &was, FILCH_EXECUTOR_SHUTDOWN, SEQ_CST, SEQ_CST);
  }
  if (was == FILCH_EXECUTOR_RUNNING) filch_schedule_close(executor);
  filch_gate_open(&executor->pool->room);
  if (reporter) drain(executor, reporter);
  filch_schedule_drop_unwanted(executor, reporter);

  filch_crew_let_go(executor->pool);
  filch_executor_unpin(executor);
  filch_scope_leave(&scope);
}

static filch_status shut_down(filch_executor *executor, const struct filch_reporter *reporter) {
  if (!executor) return filch_fail_because(FILCH_INVALID, "the common executor never shuts down");
  if (filch_pool_check_own(executor->pool)) return FILCH_INHERITED;
  filch_lifecycle_shut_down(executor, reporter);
  return FILCH_OK;
}

filch_status filch_executor_shutdown(filch_executor *executor) { return shut_down(executor, NULL); }

filch_status filch_executor_shutdown_now(filch_executor *executor,
                                         void (*report)(void *user, const filch_task_view *task),
                                         void *user) {
  return shut_down(executor, &(struct filch_reporter){report, user});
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
  if (!filch_scope_is_in_executor(executor)) return FILCH_OK;
  return filch_fail_because(FILCH_WOULD_DEADLOCK,
                            "an executor's own task or hook cannot wait for its end");
}

filch_status filch_executor_await_termination(filch_executor *executor, int64_t timeout_ns) {
  filch_status status = check_can_await(executor);
  if (status) return status;
  status = filch_wait(&executor->pool->crew.ended, has_terminated, executor, timeout_ns);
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
  filch_registry_remove(executor->pool);
  filch_executor_unpin(executor);
  return FILCH_OK;
}
