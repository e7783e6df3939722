/* Continuations: tasks that start when their source settles. */
#include <filch/stage.h>

#include "executor/core/admission.h"
#include "executor/future/combinators.h"
#include "executor/future/listener.h"
#include "executor/future/series.h"
#include "runtime/base/sized_struct.h"

struct stage {
  struct filch_task task;
  struct filch_listener listener; /* keeps its source until the stage is started */
};

enum { ON_VALUE = 1, ON_FAILURE = 2 };

struct stage_kind {
  struct filch_task_kind task;
  unsigned runs_on;
  int (*apply)(struct stage *stage, filch_future *source);
};

static const struct stage_kind *kind_of(const struct stage *stage) {
  return (const struct stage_kind *)stage->task.future.kind;
}

/* How each kind calls its function. */

static int apply_then(struct stage *stage, filch_future *source) {
  void *result = NULL;
  int error = ((int (*)(void *, void *, void **))stage->task.fn)(
      stage->task.arg, filch_future_outcome(source).value, &result);
  filch_task_resolve(&stage->task, error, result);
  return error;
}

static int apply_combine(struct stage *stage, filch_future *source) {
  filch_future **pair = source->value;
  void *result = NULL;
  int error = ((int (*)(void *, void *, void *, void **))stage->task.fn)(
      stage->task.arg, filch_future_outcome(pair[0]).value, filch_future_outcome(pair[1]).value,
      &result);
  filch_task_resolve(&stage->task, error, result);
  return error;
}

static int apply_handle(struct stage *stage, filch_future *source) {
  void *result = NULL;
  int error = ((int (*)(void *, filch_outcome, void **))stage->task.fn)(
      stage->task.arg, filch_future_outcome(source), &result);
  filch_task_resolve(&stage->task, error, result);
  return error;
}

static void pass_on(struct stage *stage, filch_future *source) {
  if (filch_task_claim(&stage->task)) filch_future_forward(&stage->task.future, source);
}

static int apply_observe(struct stage *stage, filch_future *source) {
  filch_outcome outcome = filch_future_outcome(source);
  int error = ((int (*)(void *, filch_outcome))stage->task.fn)(stage->task.arg, outcome);
  if (error && !outcome.status) {
    filch_task_resolve(&stage->task, error, NULL);
  } else {
    pass_on(stage, source);
  }
  return error;
}

static int apply_compose(struct stage *stage, filch_future *source) {
  filch_future *future = &stage->task.future, *inner = NULL;
  int error = ((int (*)(void *, void *, filch_future **))stage->task.fn)(
      stage->task.arg, filch_future_outcome(source).value, &inner);
  if (inner && !error) {
    FETCH_ADD(&future->state, FUTURE_FOLLOWS + FUTURE_REFERENCE, SEQ_CST);
    filch_listener_follow(&stage->listener, inner);
    return 0;
  }
  filch_future_release(inner);
  if (filch_task_claim(&stage->task)) {
    filch_future_settle(future,
                        (filch_outcome){error ? FILCH_TASK_FAILED : FILCH_INVALID, error, NULL});
  }
  return error;
}

/* What all kinds share. */

/* A stage that is revoked as it starts may find its source gone, and then has nothing to do. */
static int call(struct filch_task *task) {
  struct stage *stage = (struct stage *)task;
  filch_future *source = filch_listener_take_source(&stage->listener);
  if (!source) return 0;
  int error = kind_of(stage)->apply(stage, source);
  filch_future_unref(source);
  return error;
}

/* Its function does not apply to this outcome, which passes through. */
static void skip(struct stage *stage, filch_future *source) {
  if (!filch_task_start(&stage->task)) return;
  if (!filch_is_unobserved(filch_future_flags(&stage->task.future))) {
    FETCH_OR(&stage->task.future.state, FUTURE_SKIPPED, SEQ_CST);
  }
  pass_on(stage, source);
  filch_task_stop(&stage->task);
}

static void dispatch(struct filch_task *task, bool pins) {
  filch_executor *executor = task->executor;
  if (pins) filch_executor_pin(executor); /* the stage and its own pin may be gone on return */
  filch_status status = filch_admit(executor, filch_job_of(task));
  /* Nobody could be told to try again, so it goes in over the capacity, as a due task does. */
  if (status == FILCH_WOULD_DEADLOCK) status = filch_admit_accepted(task);
  if (status) filch_task_drop(task, status);
  if (pins) filch_executor_unpin(executor);
}

static void notify(struct filch_listener *listener) {
  struct stage *stage = (struct stage *)listener->owner;
  uint64_t state = filch_future_flags(listener->owner);
  filch_future *source = filch_listener_take_source(listener);
  if (source && !(state & (FUTURE_FOLLOWS | FUTURE_STARTED)) &&
      (kind_of(stage)->runs_on & (filch_future_outcome(source).status ? ON_FAILURE : ON_VALUE))) {
    STORE(&listener->source, source, RELEASE); /* puts it back, for `call` or a withdrawal */
    if (state & FUTURE_INLINE) {
      filch_task_run(&stage->task, NULL);
    } else {
      dispatch(&stage->task, state & FUTURE_DISPOSES);
    }
    return;
  }
  if (source) {
    (state & FUTURE_FOLLOWS ? pass_on : skip)(stage, source);
    filch_future_unref(source);
  }
  filch_future_unref(listener->owner);
}

static void withdraw(filch_future *future) {
  if (filch_listener_detach(&((struct stage *)future)->listener)) filch_future_unref(future);
}

/* A stage that never ran still has its source. */
static void release(struct filch_task *task) {
  if (filch_future_flags(&task->future) & (FUTURE_DROPPED | FUTURE_SKIPPED)) {
    withdraw(&task->future);
  }
}

#define STAGE_KIND(outcomes, applier, has_own_sources)                                            \
  {                                                                                               \
    .task = {.future = {FILCH_TASK_KIND, .size = sizeof(struct stage), .notify = notify,          \
                        .withdraw = withdraw, .owns_sources = (has_own_sources),                  \
                        .needed_listener = offsetof(struct stage, listener), .calls_back = true}, \
             .call = call,                                                                        \
             .release = release,                                                                  \
             .shows = FILCH_SHOWS_ARG},                                                           \
    .runs_on = (outcomes), .apply = (applier)                                                     \
  }

static const struct stage_kind then_kind = STAGE_KIND(ON_VALUE, apply_then, false);
static const struct stage_kind compose_kind = STAGE_KIND(ON_VALUE, apply_compose, false);
static const struct stage_kind combine_kind = STAGE_KIND(ON_VALUE, apply_combine, true);
static const struct stage_kind recover_kind = STAGE_KIND(ON_FAILURE, apply_handle, false);
static const struct stage_kind handle_kind = STAGE_KIND(ON_VALUE | ON_FAILURE, apply_handle, false);
static const struct stage_kind observe_kind =
    STAGE_KIND(ON_VALUE | ON_FAILURE, apply_observe, false);

static const struct filch_sized_struct sized_options =
    FILCH_SIZED_STRUCT("options", filch_stage_options, FILCH_STAGE_OPTIONS_INIT, destroy_result);

/* `right` is for combining, and otherwise NULL. */
__attribute__((noinline)) static filch_status extend(filch_future **chain, filch_future *right,
                                                     const struct stage_kind *kind,
                                                     void (*fn)(void), void *arg,
                                                     const filch_stage_options *options) {
  if (!chain || !*chain || !fn) {
    return filch_fail_null(!chain ? "chain" : !*chain ? "*chain" : "fn");
  }
  filch_stage_options room;
  options = filch_sized_view(&sized_options, options, &room);
  filch_status status = options ? filch_future_check(*chain, "*chain") : FILCH_INVALID;
  if (!status && options->executor) status = filch_pool_check_own(options->executor->pool);
  if (status) return status;

  struct filch_task_parts parts = {
      .executor =
          options->run_inline ? options->executor : filch_executor_or_common(options->executor),
      .flags = FUTURE_HANDLE | FUTURE_DISPOSES | (options->run_inline ? FUTURE_INLINE : 0),
      .fn = fn,
      .arg = arg,
      .cleanup = options->cleanup,
      .destroy_result = options->destroy_result};
  struct stage *stage = filch_task_create(sizeof *stage, &kind->task, &parts);
  if (!stage) return filch_fail(FILCH_NO_MEMORY);
  filch_future *source = right ? filch_future_pair(*chain, right) : *chain;
  if (!source) {
    filch_task_unmake(&stage->task);
    return filch_fail(FILCH_NO_MEMORY);
  }
  if (right) filch_future_release(*chain);
  *chain = &stage->task.future;
  filch_listener_init(&stage->listener, *chain);
  filch_listener_attach(&stage->listener, source);
  filch_listeners_run();
  return FILCH_OK;
}

filch_status filch_future_then(filch_future **chain,
                               int (*fn)(void *arg, void *value, void **result), void *arg,
                               const filch_stage_options *options) {
  bool is_plain = chain && *chain && fn && options && options->size == sizeof *options &&
                  options->run_inline && !options->executor && !options->cleanup;
  if (is_plain) return filch_series_extend(chain, fn, arg, options->destroy_result);
  return extend(chain, NULL, &then_kind, (void (*)(void))fn, arg, options);
}

filch_status filch_future_compose(filch_future **chain,
                                  int (*fn)(void *arg, void *value, filch_future **inner),
                                  void *arg, const filch_stage_options *options) {
  return extend(chain, NULL, &compose_kind, (void (*)(void))fn, arg, options);
}

filch_status filch_future_combine(filch_future **chain, filch_future *right,
                                  int (*fn)(void *arg, void *left, void *right, void **result),
                                  void *arg, const filch_stage_options *options) {
  filch_status status = filch_future_check(right, "right");
  return status ? status : extend(chain, right, &combine_kind, (void (*)(void))fn, arg, options);
}

filch_status filch_future_recover(filch_future **chain,
                                  int (*fn)(void *arg, filch_outcome failure, void **result),
                                  void *arg, const filch_stage_options *options) {
  return extend(chain, NULL, &recover_kind, (void (*)(void))fn, arg, options);
}

filch_status filch_future_handle(filch_future **chain,
                                 int (*fn)(void *arg, filch_outcome outcome, void **result),
                                 void *arg, const filch_stage_options *options) {
  return extend(chain, NULL, &handle_kind, (void (*)(void))fn, arg, options);
}

filch_status filch_future_observe(filch_future **chain, int (*fn)(void *arg, filch_outcome outcome),
                                  void *arg, const filch_stage_options *options) {
  return extend(chain, NULL, &observe_kind, (void (*)(void))fn, arg, options);
}
