/*
 * Extending a chain gives up the handle to its last stage. If that was the only handle, nothing can
 * ever see that stage again, so it needs no future of its own. A series is the future of its last
 * step. The steps before that, its lead-in, run whatever becomes of it, as a source would.
 */
#include "executor/future/series.h"

#include "executor/future/body_context.h"
#include "executor/future/listener.h"

struct step {
  int (*fn)(void *arg, void *value, void **result);
  void *arg;
};

/* Added to `length` when the source settles. No step can be appended after that. */
#define SEALED 0x10000U

struct series {
  filch_future future; /* its `value` holds the latest result while the lead-in is paused */
  struct filch_listener listener;
  _Atomic uint32_t length; /* raised by the holder of the handle, sealed by the notifier */
  uint16_t room, done;     /* `done` counts the steps run before a pause; for the notifier */
  struct step steps[];
};

/* What one step hands to the next. */
struct baton {
  filch_outcome outcome;
  filch_future *source; /* owns the value, until the first step has run */
};

static void let_go(const struct series *series, const struct baton *baton) {
  if (baton->source) {
    filch_future_unref(baton->source);
  } else if (series->future.destroy_value && baton->outcome.value) {
    series->future.destroy_value(baton->outcome.value);
  }
}

static inline void run_step(const struct series *series, const struct step *step,
                            struct baton *baton) {
  void *result = NULL;
  int error = step->fn(step->arg, baton->outcome.value, &result);
  filch_exit_if_forked();
  let_go(series, baton);
  *baton = (struct baton){filch_outcome_of_call(error, result), NULL};
}

/* False if it has paused, to let the listeners that a step has made due go first. */
static bool run_lead_in(struct series *series, uint32_t last, struct baton *baton) {
  for (uint32_t done = series->done; done < last && !baton->outcome.status;) {
    run_step(series, &series->steps[done++], baton);
    if (UNLIKELY(filch_due.first) && !baton->outcome.status) {
      series->future.value = baton->outcome.value;
      series->done = (uint16_t)done;
      series->listener.previous = &series->listener;
      filch_listeners_enqueue(&series->listener);
      return false;
    }
  }
  return true;
}

/* The lead-in runs in the notifier's context, which has no flag. Only this step has one. */
static void run_last_step(struct series *series, uint32_t last, struct baton *baton) {
  struct filch_body_context own;
  filch_body_context_enter(&own, NULL, &series->future);
  run_step(series, &series->steps[last], baton);
  filch_body_context_leave(&own);
}

static bool start(filch_future *future, bool skips) {
  uint64_t state = filch_future_flags(future);
  if (filch_is_unobserved(state)) return !(state & FUTURE_STARTED);
  uint64_t flags = FUTURE_STARTED | (skips ? FUTURE_SKIPPED : 0);
  return !(FETCH_OR(&future->state, flags, SEQ_CST) & FUTURE_STARTED);
}

static uint32_t seal(struct series *series) {
  /* Both orders acquire the steps from `append`. Without a handle none can be added. */
  bool is_open = (filch_future_flags(&series->future) & FUTURE_HANDLE) && series->done == 0;
  return (is_open ? FETCH_OR(&series->length, SEALED, ACQUIRE) : LOAD(&series->length, ACQUIRE)) %
         SEALED;
}

static void notify(struct filch_listener *listener) {
  struct series *series = (struct series *)listener->owner;
  filch_future *future = &series->future;
  uint32_t last = seal(series) - 1;
  assert(series->done <= last && last < series->room);
  struct baton baton = {0};
  if (series->done > 0) {
    baton.outcome.value = future->value;
  } else {
    baton.source = filch_listener_take_source(listener);
    baton.outcome = baton.source ? filch_future_outcome(baton.source)
                                 : (filch_outcome){.status = FILCH_CANCELLED};
  }

  bool is_through = run_lead_in(series, last, &baton);
  bool starts = is_through && start(future, baton.outcome.status);
  if (starts && !baton.outcome.status) run_last_step(series, last, &baton);

  if (starts) {
    if (baton.source) filch_future_unref(baton.source);
    filch_future_finish(future, baton.outcome);
  } else if (is_through) {
    let_go(series, &baton);
    filch_future_unref(future);
  }
}

static void withdraw(filch_future *future) {
  struct series *series = (struct series *)future;
  bool has_lead_in = LOAD(&series->length, RELAXED) % SEALED > 1;
  if (!has_lead_in && filch_listener_detach(&series->listener)) filch_future_unref(future);
}

/* A full series is followed by a larger one. That never comes to over 128 bytes for each step. */
#define SERIES_KIND(bytes)                                                   \
  {                                                                          \
    .size = (bytes), .notify = notify, .withdraw = withdraw,                 \
    .needed_listener = offsetof(struct series, listener), .calls_back = true \
  }
static const struct filch_future_kind kinds[] = {
    SERIES_KIND(FILCH_BLOCK_MEDIUM), SERIES_KIND(FILCH_BLOCK_LARGE), SERIES_KIND(FILCH_BLOCK_HUGE)};

__attribute__((noinline)) static filch_status begin(filch_future **chain,
                                                    const struct filch_future_kind *kind,
                                                    struct step step,
                                                    void (*destroy_result)(void *)) {
  struct series *series =
      filch_future_allocate(kind->size, kind, FUTURE_HANDLE | FUTURE_BARE, 2, destroy_result);
  if (!series) return filch_fail(FILCH_NO_MEMORY);
  atomic_init(&series->length, 1);
  series->room = (uint16_t)((kind->size - sizeof *series) / sizeof step);
  series->done = 0;
  series->steps[0] = step;
  filch_future *source = *chain;
  *chain = &series->future;
  filch_listener_init(&series->listener, *chain);
  filch_listener_attach(&series->listener, source);
  filch_listeners_run();
  return FILCH_OK;
}

static bool append(struct series *series, uint32_t length, struct step step) {
  series->steps[length] = step;
  RACE_POINT("series append");
  return CAS(&series->length, &length, length + 1, RELEASE, RELAXED); /* releases to `seal` */
}

filch_status filch_series_extend(filch_future **chain,
                                 int (*fn)(void *arg, void *value, void **result), void *arg,
                                 void (*destroy_result)(void *result)) {
  struct series *series = (struct series *)*chain;
  const struct filch_future_kind *kind = series->future.kind;
  struct step step = {fn, arg};
  uint64_t state = filch_future_flags(*chain);
  if (filch_is_from_parent(state)) return filch_fail(FILCH_INHERITED);
  if (kind->notify != notify || series->future.destroy_value != destroy_result ||
      (state & (FUTURE_SHARED | FUTURE_CLAIMED))) {
    return begin(chain, kinds, step, destroy_result);
  }
  uint32_t length = LOAD(&series->length, RELAXED);
  if (LIKELY(length < series->room && append(series, length, step))) return FILCH_OK;
  bool is_full = length == series->room;
  return begin(chain, is_full ? kind + (kind->size < FILCH_BLOCK_HUGE) : kinds, step,
               destroy_result);
}
