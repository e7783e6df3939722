/* A future that has a body: a submitted task, a stage or a scheduled task. */
#ifndef FILCH_EXECUTOR_CORE_TASK_H
#define FILCH_EXECUTOR_CORE_TASK_H

#include "executor/core/executor.h"

/*
 * Until it is done with, a task has one run token: a reference that is held in turn by its listener
 * or timer, by its place in a queue, and by the thread that takes it from there.
 */
struct filch_task {
  filch_future future;
  filch_executor *executor; /* NULL for an inline stage that names none */
  void (*fn)(void);         /* its real type depends on the kind */
  void *arg;
  void (*cleanup)(void *arg);
  void *context; /* what the executor's `capture` hook returned */
};

struct filch_task_kind {
  struct filch_future_kind future;
  /* Calls `fn` and, as a rule, settles the future. Returns the error. */
  int (*call)(struct filch_task *task);
  /* If set, it is called after each run. True if it has taken the run token for another. */
  bool (*repeat)(struct filch_task *task);
  /* If set, it is called just before the run token is given up. */
  void (*release)(struct filch_task *task);
  enum { FILCH_SHOWS_ARG, FILCH_SHOWS_RUN, FILCH_SHOWS_CALL } shows; /* in a filch_task_view */
};

static inline struct filch_task *filch_task_of(filch_future *future) {
  return (struct filch_task *)future;
}

static inline const struct filch_task_kind *filch_task_kind(const struct filch_task *task) {
  return (const struct filch_task_kind *)task->future.kind;
}

/* What every task's kind has in its `future`. */
#define FILCH_TASK_KIND                                                 \
  .dispose = filch_task_dispose, .revoke_queued = filch_backlog_revoke, \
  .clean_up = filch_task_clean_up
void filch_task_dispose(filch_future *future);
bool filch_backlog_revoke(filch_future *future, uint64_t *state, uint64_t next);
void filch_task_clean_up(filch_future *future);

/* A task whose `fn` is a callable's. */
extern const struct filch_task_kind filch_callable_kind;
int filch_callable_call(struct filch_task *task);

static inline bool filch_has_task_hooks(const filch_executor_hooks *hooks) {
  return hooks->before || hooks->after || hooks->error || hooks->capture || hooks->enter ||
         hooks->leave;
}

/* What a task is made from. */
struct filch_task_parts {
  filch_executor *executor;
  uint64_t flags; /* with FUTURE_DISPOSES, the task pins its executor */
  void (*fn)(void);
  void *arg;
  void (*cleanup)(void *arg);
  void (*destroy_result)(void *result);
};

/* For an executor that has hooks. */
void filch_task_capture(struct filch_task *task);

/* The first member of a block of `size` bytes. Captures the context. NULL if short of memory. */
static inline void *filch_task_create(size_t size, const struct filch_task_kind *kind,
                                      const struct filch_task_parts *parts) {
  filch_executor *executor = parts->executor;
  bool has_hooks = executor && filch_has_task_hooks(&executor->hooks);
  uint64_t flags = parts->flags | (has_hooks || parts->cleanup ? 0 : FUTURE_BARE);
  if (!executor || executor->is_common) flags &= ~(uint64_t)FUTURE_DISPOSES;
  struct filch_task *task = filch_future_allocate(
      size, &kind->future, flags, flags & FUTURE_HANDLE ? 2 : 1, parts->destroy_result);
  if (UNLIKELY(!task)) return NULL;
  task->executor = executor;
  task->fn = parts->fn;
  task->arg = parts->arg;
  task->cleanup = parts->cleanup;
  task->context = NULL;
  if (flags & FUTURE_DISPOSES) filch_executor_pin(executor);
  if (UNLIKELY(has_hooks)) filch_task_capture(task);
  return task;
}

static inline filch_status filch_callable_check(const filch_callable *callable) {
  return callable && callable->fn ? FILCH_OK : filch_fail_null(callable ? "fn" : "callable");
}

/* `executor` may be NULL for the common one. */
static inline struct filch_task_parts filch_callable_parts(filch_executor *executor,
                                                           const filch_callable *callable,
                                                           bool has_handle) {
  return (struct filch_task_parts){.executor = filch_executor_or_common(executor),
                                   .flags = has_handle ? FUTURE_HANDLE : 0,
                                   .fn = (void (*)(void))callable->fn,
                                   .arg = callable->arg,
                                   .cleanup = callable->cleanup,
                                   .destroy_result = callable->destroy_result};
}

/* A task that is ready to be admitted, or NULL if short of memory. */
__attribute__((always_inline)) static inline struct filch_task *filch_callable_task(
    filch_executor *executor, const filch_callable *callable, bool has_handle) {
  struct filch_task_parts parts = filch_callable_parts(executor, callable, has_handle);
  return filch_task_create(sizeof(struct filch_task), &filch_callable_kind, &parts);
}

/* Whether the executor's `capture` hook has been called for it. */
static inline bool filch_task_has_context(const struct filch_task *task) {
  return (filch_future_flags(&task->future) & FUTURE_DISPOSES) && task->executor->hooks.capture;
}

/* Frees a task that was refused, and that no other thread has seen. Its cleanup does not run. */
void filch_task_unmake(struct filch_task *task);

/* A task in a queue is a job with this function, which runs it on the calling thread. */
void filch_task_job(void *task);

/* The same for a metered entry; see backlog.h. */
void filch_metered_job(void *task);

static inline struct filch_task *filch_task_in(struct filch_job job) {
  return job.fn == filch_task_job || job.fn == filch_metered_job ? job.arg : NULL;
}

static inline struct filch_job filch_job_of(struct filch_task *task) {
  return (struct filch_job){filch_task_job, task};
}

/* Whether its task has been revoked, or run by a waiter. In a queue it is then a tombstone. */
static inline bool filch_job_is_spent(struct filch_job job) {
  const struct filch_task *task = filch_task_in(job);
  return task && (filch_future_flags(&task->future) & FUTURE_STARTED);
}

filch_task_view filch_job_view(struct filch_job job);

/* The client's `run`: a plain job or a task, with the executor's hooks and counters. */
void filch_executor_run(struct filch_client *client, struct filch_worker *worker,
                        struct filch_job job);

/* These use up the run token. `worker` is NULL where neither its hooks nor its counters apply. */
void filch_task_run(struct filch_task *task, struct filch_worker *worker);
void filch_task_drop(struct filch_task *task, filch_status status);
void filch_task_release(struct filch_task *task);
/* For a task that repeats, and has lost its place in the queue. */
void filch_task_miss_turn(struct filch_task *task);

/* For the holder of the run token: wins the right to run or skip the body. */
bool filch_task_start(struct filch_task *task);

/* For whoever has that right: settles with what `fn` returned, or destroys a late result. */
void filch_task_resolve(struct filch_task *task, int error, void *result);
bool filch_task_claim(struct filch_task *task);

/* For whoever has that right: settles with `status` instead of running the body. */
void filch_task_settle_unrun(struct filch_task *task, filch_status status);

/* For the same thread, last of all: runs the cleanup, and says that the body has stopped. */
void filch_task_stop(struct filch_task *task);

/*
 * For a worker of its executor: runs the body of a task whose run token stays in the queue. False
 * if it has started already. Otherwise it is for the caller to stop the task.
 */
bool filch_task_run_early(struct filch_task *task);

#endif
