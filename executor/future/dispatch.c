/* The listeners whose sources have settled, and the thread that is to notify them. */
#include "executor/future/body_context.h"
#include "executor/future/handover.h"
#include "executor/future/listener.h"
#include "runtime/context/user_call.h"
#include "runtime/pool/wait.h"

_Thread_local struct filch_due_listeners filch_due __attribute__((tls_model("initial-exec")));

/* The listeners that wait their turn behind a callback. Any piece of that callback may take them.
 */
struct filch_held_listeners {
  _Atomic(struct filch_listener *) first;
  struct filch_held_listeners *outer;
  _Atomic size_t
      *away; /* how many lists the callback pool has, of those that the settler must see through */
};

void filch_listeners_enqueue(struct filch_listener *ring) {
  if (!ring) return;
  *(filch_due.first ? &filch_due.last->next : &filch_due.first) = ring;
  filch_due.last = ring->previous;
  filch_due.last->next = NULL;
}

struct filch_listener *filch_listeners_take(void) {
  struct filch_listener *listeners = filch_due.first;
  filch_due.first = NULL;
  return listeners;
}

void filch_listeners_put_back(struct filch_listener *listeners) {
  if (!listeners) return;
  struct filch_listener *last = listeners;
  while (last->next) last = last->next;
  listeners->previous = last;
  filch_listeners_enqueue(listeners);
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

static void take_over(void *listeners, void *away);

/* Depth first. Listeners that wait their turn are hidden from a nested flush, which would bury its
 * caller under them. */
static void notify_all(struct filch_listener *listeners, struct filch_held_listeners *held,
                       filch_listener_filter *may_notify, void *context) {
  filch_float_state mode = filch_task_float_mode();
  while (filch_due.first || listeners) {
    if (filch_due.first) {
      filch_due.last->next = listeners;
      listeners = filch_listeners_take();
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
  return LOAD((_Atomic size_t *)away, SEQ_CST) == 0; /* from take_over */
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

static bool release_callbacks(const struct filch_wait *wait, bool is_long) {
  struct filch_held_listeners *held = innermost_held();
  let_go_of(filch_listeners_take(), held ? held->away : NULL);
  /* A join or a timed wait ends without a callback's later siblings, so those keep their thread. */
  if (wait->joins_in || wait->timeout_ns != FILCH_FOREVER || wait->keeps_callbacks) return false;
  for (; held && is_long; held = held->outer) {
    let_go_of(EXCHANGE(&held->first, NULL, ACQUIRE), held->away); /* from notify_first */
  }
  return filch_listeners_are_held_back();
}

__attribute__((constructor(101))) static void watch_sleeps(void) {
  filch_release_callbacks = release_callbacks;
}

static void forget(void) { filch_due = (struct filch_due_listeners){0}; }

FILCH_MODULE(LISTENERS, .in_child = forget)
