/* An executor's life, from its making to its destruction. */
#include "runtime/scheduler/lifecycle.h"
#include "executor/config/config.h"
#include "executor/future/listener.h"
#include "executor/monitor/monitor.h"
#include "executor/schedule/schedule.h"
#include "runtime/os/memory.h"
#include "runtime/pool/phase.h"
#include "runtime/scheduler/registry.h"

filch_status filch_executor_create(const filch_executor_config *config, filch_executor **executor) {
  if (!executor) return filch_fail_null("executor");
  filch_executor_config whole;
  filch_status status = filch_sized_read(&filch_sized_config, config, &whole);
  if (!status) status = filch_config_check(&whole);
  if (status) return status;

  struct {
    filch_executor executor;
    filch_pool pool;
  } *made = filch_allocate_lines(sizeof *made);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  filch_pool_init(&made->pool, &FILCH_THREAD_CONFIG_OF(&whole, "filch-exec"));
  filch_executor_init(&made->executor, &made->pool);
  filch_config_init(&made->executor, &whole);
  filch_registry_add(&made->pool);
  *executor = &made->executor;
  return FILCH_OK;
}

/* If it `stops`, it also drops what is queued and interrupts what is running. */
static filch_status shut_down(filch_executor *executor, bool stops,
                              void (*report)(void *user, const filch_task_view *task), void *user) {
  if (!executor) return INVALID("the common executor never shuts down");
  if (filch_executor_resolve(&executor)) return FILCH_INHERITED;
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, NULL);
  filch_executor_pin(executor); /* whoever sees it terminate may destroy it */
  filch_pool_hold(executor->pool);

  filch_executor_state was = FILCH_EXECUTOR_RUNNING; /* ordering: see filch_executor_is_running */
  if (stops) {
    was = EXCHANGE(&executor->state, FILCH_EXECUTOR_STOP, SEQ_CST);
  } else {
    CAS(&executor->state, &was, FILCH_EXECUTOR_SHUTDOWN, SEQ_CST, SEQ_CST);
  }
  if (was == FILCH_EXECUTOR_RUNNING) filch_schedule_close(executor);
  filch_eventcount_notify(filch_injector_room(executor->pool));
  if (stops) {
    filch_pool_close(executor->pool);
    filch_home_interrupt(filch_pool_home(executor->pool));
  }
  filch_sweep(executor, stops, report, user);

  filch_pool_let_go(executor->pool);
  filch_executor_unpin(executor);
  filch_body_context_leave(&own);
  return FILCH_OK;
}

static void stop_common(void) {
  filch_executor *common = filch_common_executor();
  shut_down(common, false, NULL, NULL);
  filch_monitor_stop(common, &common->alarms);
}

FILCH_MODULE(COMMON_SHUTDOWN, .stop = stop_common)

filch_status filch_executor_shutdown(filch_executor *executor) {
  return shut_down(executor, false, NULL, NULL);
}

filch_status filch_executor_shutdown_now(filch_executor *executor,
                                         void (*report)(void *user, const filch_task_view *task),
                                         void *user) {
  return shut_down(executor, true, report, user);
}

filch_executor_state filch_executor_state_of(filch_executor *executor) {
  if (!executor) return FILCH_EXECUTOR_RUNNING;
  if (filch_pool_is_inherited(executor->pool)) return FILCH_EXECUTOR_TERMINATED;
  enum filch_phase phase = filch_pool_phase(executor->pool);
  return phase == FILCH_PHASE_ENDED    ? FILCH_EXECUTOR_TERMINATED
         : phase == FILCH_PHASE_ENDING ? FILCH_EXECUTOR_TIDYING
                                       : LOAD(&executor->state, SEQ_CST);
}

static filch_status check_can_await(filch_executor *executor) {
  if (!executor) return INVALID("the common executor never terminates");
  if (filch_executor_resolve(&executor)) return FILCH_INHERITED;
  if (!filch_caller_holds_up(executor) && !filch_caller_holds_up(executor->pool)) return FILCH_OK;
  return filch_fail_because(FILCH_WOULD_DEADLOCK,
                            "an executor's own task or hook cannot wait for its end");
}

filch_status filch_executor_await_termination(filch_executor *executor, int64_t timeout_ns) {
  filch_status status = check_can_await(executor);
  if (status) return status;
  filch_listeners_flush(); /* its tasks may be waiting for one of them */
  status = filch_pool_await_end(executor->pool, timeout_ns);
  return status ? filch_fail(status) : FILCH_OK;
}

filch_status filch_executor_destroy(filch_executor *executor) {
  filch_status status = check_can_await(executor);
  if (status) return status;
  filch_executor_shutdown(executor);
  filch_listeners_flush(); /* its tasks may be waiting for one of them */
  filch_monitor_stop(executor, &executor->scaler);
  filch_monitor_stop(executor, &executor->alarms);
  filch_pool_await_stop(executor->pool);
  filch_registry_remove(executor->pool);
  filch_executor_unpin(executor);
  return FILCH_OK;
}
