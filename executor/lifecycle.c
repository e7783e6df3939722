/* An executor's life, from its making to its destruction. */
#include "runtime/scheduler/lifecycle.h"
#include "executor/config/config.h"
#include "executor/core/backlog.h"
#include "executor/core/drops.h"
#include "executor/future/body_context.h"
#include "executor/future/listener.h"
#include "executor/monitor/monitor.h"
#include "executor/schedule/schedule.h"
#include "runtime/base/status.h"
#include "runtime/os/memory.h"
#include "runtime/pool/phase.h"
#include "runtime/scheduler/registry.h"

static filch_status create(const filch_executor_config *config, filch_executor **executor) {
  filch_status status = filch_config_check(config);
  if (status) return status;

  struct {
    filch_executor executor;
    filch_pool pool;
  } *made = filch_allocate_lines(sizeof *made);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  filch_pool_init(&made->pool, &FILCH_THREAD_CONFIG_OF(config, "filch-exec"));
  filch_executor_init(&made->executor, &made->pool);
  filch_config_apply_fixed(&made->executor, config);
  filch_config_apply(&made->executor, config);
  atomic_init(&made->executor.starting_core, made->executor.config.core_threads);
  atomic_init(&made->executor.starting_max, made->executor.config.max_threads);
  filch_registry_add(&made->pool);
  *executor = &made->executor;
  return FILCH_OK;
}

filch_status filch_executor_create(const filch_executor_config *config, filch_executor **executor) {
  if (!executor) return filch_fail_null("executor");
  filch_executor_config whole;
  filch_status status = filch_sized_read(&filch_sized_config, config, &whole);
  return status ? status : create(&whole, executor);
}

static void drain(struct filch_drops *drops) {
  filch_pool *pool = drops->executor->pool;
  filch_pool_close(pool);
  filch_home_interrupt(filch_pool_home(pool));
  for (struct filch_job job; filch_backlog_take(drops->executor, &job);) {
    filch_drops_add(drops, job, FILCH_SHUT_DOWN);
  }
  filch_eventcount_notify(filch_injector_room(pool));
}

/* If it `stops`, it also drops what is queued and interrupts what is running. */
static void shut_down(struct filch_drops *drops, bool stops) {
  filch_executor *executor = drops->executor;
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, NULL);
  filch_executor_pin(executor); /* whoever sees it terminate may destroy it */
  filch_pool_hold(executor->pool);

  filch_executor_state was = FILCH_EXECUTOR_RUNNING;
  if (stops) {
    was = EXCHANGE(&executor->state, FILCH_EXECUTOR_STOP, SEQ_CST);
  } else {
    CAS(&executor->state, &was, FILCH_EXECUTOR_SHUTDOWN, SEQ_CST, SEQ_CST);
  }
  if (was == FILCH_EXECUTOR_RUNNING) filch_schedule_close(executor);
  filch_eventcount_notify(filch_injector_room(executor->pool));
  if (stops) drain(drops);
  filch_schedule_drop_unwanted(drops);

  filch_pool_let_go(executor->pool);
  filch_executor_unpin(executor);
  filch_body_context_leave(&own);
}

static void stop_common(void) {
  filch_executor *common = filch_common_executor();
  shut_down(&(struct filch_drops){.executor = common}, false);
  filch_monitor_stop(common, &common->alarms);
}

FILCH_MODULE(COMMON_SHUTDOWN, .stop = stop_common)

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

filch_executor_state filch_executor_state_of(filch_executor *executor) {
  if (!executor) return FILCH_EXECUTOR_RUNNING;
  if (filch_pool_is_inherited(executor->pool)) return FILCH_EXECUTOR_TERMINATED;
  enum filch_phase phase = filch_pool_phase(executor->pool);
  return phase == FILCH_PHASE_ENDED    ? FILCH_EXECUTOR_TERMINATED
         : phase == FILCH_PHASE_ENDING ? FILCH_EXECUTOR_TIDYING
                                       : LOAD(&executor->state, SEQ_CST);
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
