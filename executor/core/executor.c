#include "executor/core/executor.h"

#include <string.h>

#include "executor/core/task.h"
#include "runtime/context/user_call.h"
#include "runtime/pool/phase.h"
#include "runtime/pool/threads.h"
#include "runtime/process/once.h"
#include "runtime/rcu/rcu.h"
#include "runtime/scheduler/lifecycle.h"

/* What the pool calls. */

/* A metered entry takes its tombstone back before it leaves; see backlog.h. */
static bool claim_for_worker(struct filch_client *client, const struct filch_queue_peek *peek) {
  filch_executor *executor = filch_executor_of(client);
  if (LIKELY(!filch_executor_is_stopping(executor))) {
    return filch_injector_claim(executor->pool, peek, peek->job.fn == filch_metered_job);
  }
  filch_injector_stand_aside(executor->pool); /* what is queued is for shutdown_now to report */
  return false;
}

static void announce(struct filch_client *client, enum filch_pool_event event) {
  filch_executor *executor = filch_executor_of(client);
  const filch_executor_hooks *hooks = &executor->hooks;
  void (*hook)(void *) = event == FILCH_THREAD_STARTED   ? hooks->thread_start
                         : event == FILCH_THREAD_LEAVING ? hooks->thread_exit
                                                         : hooks->terminated;
  filch_executor_fn *resume = LOAD(&executor->resume_monitors, SEQ_CST); /* see try_pause */
  if (resume && event == FILCH_THREAD_STARTED) resume(executor);
  if (!hook) return;
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, NULL);
  CALL_USER(hook, hooks->user);
  filch_body_context_leave(&own);
}

void filch_executor_note_drop(const filch_executor *executor, struct filch_job job,
                              filch_status reason) {
  if (LIKELY(!executor->hooks.dropped)) return;
  filch_task_view view = filch_job_view(job);
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, NULL);
  CALL_USER(executor->hooks.dropped, executor->hooks.user, &view, reason);
  filch_body_context_leave(&own);
}

static void dispose(struct filch_client *client) {
  filch_executor *executor = filch_executor_of(client);
  pthread_mutex_destroy(&executor->config_lock);
  pthread_mutex_destroy(&executor->room_lock);
  filch_rcu_defer_free(&executor->rcu); /* a cancel may still be writing off its task */
}

static void disinherit(struct filch_client *client) {
  filch_executor *executor = filch_executor_of(client);
  STORE(&executor->state, FILCH_EXECUTOR_STOP, RELAXED);
  executor->hooks = (filch_executor_hooks){0};
}

static filch_status admit(struct filch_client *client, struct filch_job job) {
  return filch_execute(filch_executor_of(client), job.fn, job.arg);
}

static const struct filch_client pool_client = {.claim = claim_for_worker,
                                                .run = filch_executor_run,
                                                .announce = announce,
                                                .dispose = dispose,
                                                .disinherit = disinherit,
                                                .admit = admit};

void filch_executor_init(filch_executor *executor, filch_pool *pool) {
  executor->client = pool_client;
  executor->pool = pool;
  pthread_mutex_init(&executor->config_lock, NULL);
  pthread_mutex_init(&executor->room_lock, NULL);
  atomic_init(&executor->scheduled, FILCH_ACCEPTING);
  filch_pool_hold(pool);
  filch_pool_set_client(pool, &executor->client);
}

static filch_executor common;
static struct filch_once once = FILCH_ONCE_INIT;

static void start_common(void) {
  filch_pool *pool = filch_common_pool();
  common.is_common = true;
  common.config = filch_preset_fixed(filch_pool_workers(pool));
  common.config.stack_size = filch_pool_stack_size(pool);
  atomic_init(&common.capacity, FILCH_UNBOUNDED);
  filch_executor_init(&common, pool);
}

filch_executor *filch_common_executor(void) {
  filch_once(&once, start_common);
  return &common;
}

static void forget_common(void) {
  memset(&common, 0, sizeof common);
  filch_once_reset(&once);
}

FILCH_MODULE(COMMON_EXECUTOR, .in_child = forget_common, .release = forget_common)

unsigned filch_executor_prestart(filch_executor *executor, unsigned count) {
  filch_pool *pool = filch_executor_or_common(executor)->pool;
  unsigned started = 0;
  while (started < count &&
         !filch_threads_start(pool, FILCH_START_BELOW_CORE, (struct filch_job){0})) {
    started++;
  }
  return started;
}

filch_pool *filch_executor_pool(filch_executor *executor) {
  return executor ? executor->pool : filch_common_pool();
}
