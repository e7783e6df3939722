#include "executor/core/admission.h"

#include "executor/core/backlog.h"
#include "executor/future/listener.h"
#include "runtime/os/jump_guard.h"

static inline uint64_t queued_flags(const filch_executor *executor) {
  return FUTURE_QUEUED |
         (LOAD(&executor->capacity, RELAXED) == FILCH_UNBOUNDED ? 0 : FUTURE_METERED);
}

static inline filch_status inject_task(struct filch_task *task, uint64_t queued, size_t capacity) {
  struct filch_job job = {queued & FUTURE_METERED ? filch_metered_job : filch_task_job, task};
  return filch_inject(task->executor->pool, job, capacity);
}

/* FUTURE_QUEUED tells a revoker to count a tombstone. If one came before it, this counts it. */
static filch_status enqueue_task(filch_pool *pool, struct filch_job job, size_t capacity) {
  (void)pool;
  struct filch_task *task = job.arg;
  filch_executor *executor = task->executor;
  uint64_t queued = queued_flags(executor);
  uint64_t state = FETCH_OR(&task->future.state, queued, SEQ_CST);
  assert(!(state & FUTURE_QUEUED));
  if (state & FUTURE_STARTED) filch_executor_write_off(executor, 1);
  if (state & FUTURE_AWAITED) filch_future_note_change(&task->future, state);
  filch_status status = inject_task(task, queued, capacity);
  if (status && (FETCH_AND(&task->future.state, ~queued, SEQ_CST) & FUTURE_STARTED)) {
    filch_executor_write_off(executor, -1);
  }
  return status;
}

static filch_status place(filch_executor *executor, struct filch_job job, size_t capacity) {
  return filch_pool_admit(executor->pool, job, capacity,
                          filch_task_in(job) ? enqueue_task : filch_inject);
}

/* Sequentially consistent: a reconfiguring thread stores `capacity` and then wakes the waiters. */
filch_status filch_offer_job(filch_executor *executor, struct filch_job job) {
  if (UNLIKELY(!filch_executor_is_running(executor))) return FILCH_SHUT_DOWN;
  filch_status status = place(executor, job, LOAD(&executor->capacity, SEQ_CST));
  /* A shutdown that came meanwhile may be why no thread was started. */
  return status == FILCH_REJECTED && !filch_executor_is_running(executor) ? FILCH_SHUT_DOWN
                                                                          : status;
}

filch_status filch_admit_accepted(struct filch_task *task) {
  filch_executor *executor = task->executor;
  struct filch_job job = filch_job_of(task);
  filch_status status = place(executor, job, LOAD(&executor->capacity, SEQ_CST));
  return status == FILCH_REJECTED ? place(executor, job, FILCH_UNBOUNDED) : status;
}

/* The policies. */

static void discard(filch_executor *executor, struct filch_job job) {
  struct filch_task *task = filch_task_in(job);
  if (task) {
    filch_task_drop(task, FILCH_DISCARDED);
  } else {
    filch_executor_note_drop(executor, job, FILCH_DISCARDED);
  }
}

/* False if the entry was spent, so that no task has been lost. */
static bool discard_queued(filch_executor *executor, struct filch_job job) {
  struct filch_task *task = filch_task_in(job);
  bool is_live = !filch_job_is_spent(job);
  if (!task) FETCH_ADD(&executor->written_off, 1, RELAXED);
  if (task && filch_task_kind(task)->repeat) {
    filch_task_miss_turn(task);
  } else {
    discard(executor, job);
  }
  return is_live;
}

/* Drops one task for the one that comes, even if the queue is over its capacity. */
static filch_status displace_oldest(filch_executor *executor, struct filch_job job) {
  filch_status status = FILCH_REJECTED;
  for (size_t capacity, lost = 0;
       status == FILCH_REJECTED && (capacity = LOAD(&executor->capacity, SEQ_CST)) > 0;) {
    size_t length = filch_injector_length(executor->pool);
    struct filch_job oldest;
    bool has_lost = filch_backlog_take(executor, &oldest) && discard_queued(executor, oldest);
    /* Another submitter has taken the place that this one made before. */
    if (has_lost && lost++ > 0) FETCH_ADD(&executor->rejected, 1, RELAXED);
    status = !filch_executor_is_running(executor)
                 ? FILCH_SHUT_DOWN
                 : place(executor, job, has_lost && length > capacity ? length : capacity);
  }
  return status;
}

static void run_on_caller(filch_executor *executor, struct filch_job job) {
  filch_float_state callers = filch_task_float_mode_set();
  struct filch_body_context own;
  filch_body_context_enter(&own, executor, NULL);
  filch_body_context_bind(&own, executor, false);
  job.fn(job.arg);
  filch_body_context_leave(&own);
  filch_float_state_set(callers);
}

/* FILCH_TIMED_OUT only if the caller's own deadline came first. */
static filch_status await_room(filch_executor *executor, struct filch_job job, int64_t deadline) {
  int64_t patience = LOAD(&executor->wait_timeout_ns, RELAXED);
  int64_t left = deadline == FILCH_FOREVER ? FILCH_FOREVER : deadline - filch_clock_now();
  filch_status status = filch_await_room(executor, job, left < patience ? left : patience);
  return status == FILCH_TIMED_OUT && left >= patience ? FILCH_REJECTED : status;
}

static filch_policy choose_policy(filch_executor *executor, struct filch_job job) {
  filch_policy policy = LOAD(&executor->policy, RELAXED);
  if (policy != FILCH_POLICY_HANDLER) return policy;
  filch_task_view view = filch_job_view(job);
  return executor->hooks.rejected(executor->hooks.user, &view);
}

/* `status` is FILCH_REJECTED or FILCH_SHUT_DOWN. */
static filch_status reject(filch_executor *executor, struct filch_job job, filch_status status,
                           int64_t deadline) {
  filch_policy policy = choose_policy(executor, job);
  if (policy == FILCH_POLICY_WAIT && status == FILCH_REJECTED) {
    status = await_room(executor, job, deadline);
    if (!status) return FILCH_OK;
  }
  FETCH_ADD(&executor->rejected, 1, RELAXED);

  if (policy == FILCH_POLICY_CALLER_RUNS && status == FILCH_REJECTED) {
    run_on_caller(executor, job);
    return FILCH_OK;
  }
  if (policy != FILCH_POLICY_DISCARD && policy != FILCH_POLICY_DISCARD_OLDEST) return status;
  if (policy == FILCH_POLICY_DISCARD_OLDEST && status == FILCH_REJECTED) {
    status = displace_oldest(executor, job);
  }
  if (status != FILCH_REJECTED && status != FILCH_SHUT_DOWN) return status;
  discard(executor, job);
  return FILCH_OK;
}

__attribute__((noinline)) static filch_status reject_in_context(filch_executor *executor,
                                                                struct filch_job job,
                                                                filch_status status,
                                                                int64_t deadline) {
  if (filch_pool_is_inherited(executor->pool)) return FILCH_INHERITED;
  if (status != FILCH_REJECTED && status != FILCH_SHUT_DOWN) return status;
  struct filch_context own = filch_context_inherited(executor);
  struct filch_outer_context outer = filch_context_enter(&own, NULL);
  filch_jump_guard guard;
  filch_jump_guard_enter(&guard);
  status = reject(executor, job, status, deadline);
  filch_jump_guard_leave(&guard);
  filch_listeners_run();
  filch_exit_if_forked();
  filch_context_leave(outer);
  return status;
}

filch_status filch_admit_by(filch_executor *executor, struct filch_job job, int64_t deadline) {
  if (filch_task_in(job)) filch_backlog_tend(executor);
  filch_status status = filch_offer_job(executor, job);
  return LIKELY(!status) ? FILCH_OK : reject_in_context(executor, job, status, deadline);
}

filch_status filch_admit_new(struct filch_task *task) {
  filch_executor *executor = task->executor;
  filch_backlog_tend(executor);
  if (LIKELY(filch_may_queue(executor))) {
    uint64_t state = LOAD(&task->future.state, RELAXED), queued = queued_flags(executor);
    STORE(&task->future.state, state | queued, RELAXED);
    if (LIKELY(!inject_task(task, queued, LOAD(&executor->capacity, RELAXED)))) return FILCH_OK;
    STORE(&task->future.state, state, RELAXED);
  }
  return filch_admit(executor, filch_job_of(task));
}
