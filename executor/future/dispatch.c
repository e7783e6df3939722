/* The listeners whose sources have settled, and the thread that is to notify them. */
#include "executor/future/body_context.h"
#include "executor/future/listener.h"
#include "runtime/context/user_call.h"
#include "runtime/pool/phase.h"
#include "runtime/pool/wait.h"
#include "runtime/scheduler/callback_pool.h"

FILCH_THREAD_LOCAL struct filch_due_listeners filch_due;

/* The listeners that wait their turn behind a running callback. */
struct filch_held_listeners {
  _Atomic(struct filch_listener *) first; /* set by the notifier; the callback may take it */
  struct filch_held_listeners *outer;
  _Atomic size_t *away; /* counts lists on the callback pool, which the settler waits for */
};

struct handover {
  void (*fn)(void *a, void *b);
  void *a, *b;
  filch_pool *pool; /* held open, since its worker would have made the call */
};

static void run_handover(void *context) {
  struct handover handover = *(struct handover *)context;
  free(context);
  struct filch_context own = filch_context_fresh(NULL, handover.pool);
  own.pool = NULL; /* the callback pool's threads are not for forks */
  struct filch_outer_context outer = filch_context_enter(&own, NULL);
  handover.fn(handover.a, handover.b);
  filch_exit_if_forked();
  filch_context_leave(outer);
  if (handover.pool) filch_pool_let_go(handover.pool);
}

bool filch_hand_over(void (*fn)(void *a, void *b), void *a, void *b) {
  struct handover *handover = filch_callback_pool_prepare() ? NULL : malloc(sizeof *handover);
  if (!handover) return false;
  filch_pool *pool = filch_worker_pool(filch_current_worker);
  *handover = (struct handover){fn, a, b, pool};
  if (pool) filch_pool_hold(pool);
  if (filch_callback_pool_run(run_handover, handover)) return true;
  if (pool) filch_pool_let_go(pool);
  free(handover);
  return false;
}

void filch_listeners_enqueue(struct filch_listener *ring) {
  if (!ring) return;
  *(filch_due.first ? &filch_due.last->next : &filch_due.first) = ring;
  filch_due.last = ring->previous;
  filch_due.last->next = NULL;
}

static struct filch_listener *take_due(void) {
  struct filch_listener *listeners = filch_due.first;
  filch_due.first = NULL;
  return listeners;
}

/* Returns the listeners that are still this thread's to notify. */
static inline struct filch_listener *notify_first(struct filch_listener *listeners,
                                                  struct filch_held_listeners *held) {
  struct filch_listener *rest = listeners->next;
  const struct filch_future_kind *kind = listeners->owner->kind;
  bool may_be_taken = rest && kind->calls_back;
  if (may_be_taken) STORE(&held->first, rest, RELEASE); /* to release_callbacks */
  kind->notify(listeners);
  return may_be_taken ? EXCHANGE(&held->first, NULL, ACQUIRE) : rest;
}

static void take_over(void *listeners, void *count);

/* Depth first. Waiting listeners are kept off `filch_due`, where a nested flush would run them. */
static void notify_all(struct filch_listener *listeners, struct filch_held_listeners *held,
                       filch_listener_filter *may_notify, void *context) {
  filch_float_state mode = filch_task_float_mode();
  while (filch_due.first || listeners) {
    if (filch_due.first) {
      filch_due.last->next = listeners;
      listeners = take_due();
    }
    if (UNLIKELY(may_notify) && !may_notify(listeners, context)) {
      if (filch_hand_over(take_over, listeners, NULL)) return;
      may_notify = NULL;
    }
    filch_float_state_set(mode);
    listeners = notify_first(listeners, held);
    if (UNLIKELY(!filch_current_context)) return; /* it forked, and the rest are the parent's */
  }
}

static void flush(struct filch_listener *listeners, _Atomic size_t *away,
                  filch_listener_filter *may_notify, void *context) {
  struct filch_context own = filch_context_fresh(NULL, NULL);
  struct filch_held_listeners held = {.outer = own.held_listeners, .away = away};
  own.held_listeners = &held;
  struct filch_outer_context outer = filch_context_enter(&own, NULL);
  filch_float_state hosts = filch_float_state_get();
  bool was_running = filch_due.is_running;
  filch_due.is_running = true;

  filch_watch_thread_end();
  notify_all(listeners, &held, may_notify, context);

  filch_float_state_set(hosts);
  filch_due.is_running = filch_context_leave(outer) && was_running;
}

static bool are_back(void *away) {
  return LOAD((_Atomic size_t *)away, SEQ_CST) == 0; /* sees the work of take_over */
}

void filch_listeners_flush_while(filch_listener_filter *may_notify, void *context) {
  _Atomic size_t away = 0;
  uint32_t generation = filch_process_generation;
  flush(NULL, &away, may_notify, context);
  if (UNLIKELY(!are_back(&away)) && !filch_is_inherited(generation)) {
    filch_wait_until(are_back, &away, filch_eventcount_at(&away));
  }
}

/* For a list that another thread has let go of. */
static void take_over(void *listeners, void *count) {
  _Atomic size_t *away = count;
  flush(listeners, away, NULL, NULL);
  if (away && FETCH_SUB(away, 1, SEQ_CST) == 1) filch_eventcount_notify(filch_eventcount_at(away));
}

static struct filch_held_listeners *innermost_held(void) {
  return filch_current_context ? filch_current_context->held_listeners : NULL;
}

bool filch_listeners_are_held_back(void) {
  const struct filch_held_listeners *held = innermost_held();
  while (held && !LOAD(&held->first, RELAXED)) held = held->outer;
  return held != NULL;
}

static void let_go_of(struct filch_listener *listeners, _Atomic size_t *away) {
  if (!listeners) return;
  if (away) FETCH_ADD(away, 1, RELAXED);
  if (!filch_hand_over(take_over, listeners, away)) take_over(listeners, away);
}

/* A sleeper may be waiting for a listener that is queued behind it, so it passes those on. */
static bool release_callbacks(const struct filch_wait *wait, bool is_long) {
  struct filch_held_listeners *held = innermost_held();
  let_go_of(take_due(), held ? held->away : NULL);
  /* A join or a timed wait ends without a callback's later siblings, so those keep their thread. */
  if (wait->joins_in || wait->timeout_ns != FILCH_FOREVER || wait->keeps_callbacks) return false;
  for (; held && is_long; held = held->outer) {
    let_go_of(EXCHANGE(&held->first, NULL, ACQUIRE), held->away); /* from notify_first */
  }
  return filch_listeners_are_held_back();
}

__attribute__((constructor(101))) static void enrol_release_callbacks(void) {
  filch_release_callbacks = release_callbacks;
}

static void forget(void) { filch_due = (struct filch_due_listeners){0}; }

FILCH_MODULE(LISTENERS, .in_child = forget)
