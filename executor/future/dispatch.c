/* The links whose sources have settled, and the thread that is to notify them. */
#include "executor/future/body_context.h"
#include "executor/future/handover.h"
#include "executor/future/listener.h"
#include "runtime/os/jump_guard.h"
#include "runtime/pool/wait.h"

_Thread_local struct filch_due_links filch_due __attribute__((tls_model("initial-exec")));

/* The links that wait their turn behind a callback. Any piece of that callback may take them. */
struct filch_held_links {
  _Atomic(struct filch_link *) first;
  struct filch_held_links *outer;
  _Atomic size_t
      *away; /* how many lists the relay has, of those that the settler must see through */
};

void filch_links_enqueue(struct filch_link *ring) {
  if (!ring) return;
  *(filch_due.first ? &filch_due.last->next : &filch_due.first) = ring;
  filch_due.last = ring->previous;
  filch_due.last->next = NULL;
}

struct filch_link *filch_links_take(void) {
  struct filch_link *links = filch_due.first;
  filch_due.first = NULL;
  return links;
}

void filch_links_put_back(struct filch_link *links) {
  if (!links) return;
  struct filch_link *last = links;
  while (last->next) last = last->next;
  links->previous = last;
  filch_links_enqueue(links);
}

/* Returns the links that are still this thread's to notify. */
static inline struct filch_link *notify_first(struct filch_link *links,
                                              struct filch_held_links *held) {
  struct filch_link *rest = links->next;
  const struct filch_future_kind *kind = links->owner->kind;
  bool may_be_taken = rest && kind->calls_back;
  if (may_be_taken) STORE(&held->first, rest, RELEASE); /* to release_callbacks */
  kind->notify(links);
  return may_be_taken ? EXCHANGE(&held->first, NULL, ACQUIRE) : rest;
}

static void take_over(void *links, void *away);

/* Depth first. Links that wait their turn are hidden from a nested flush, which would bury its
 * caller under them. */
static void notify_all(struct filch_link *links, struct filch_held_links *held,
                       filch_link_filter *may_notify, void *context) {
  filch_float_state mode = filch_task_float_mode();
  while (filch_due.first || links) {
    if (filch_due.first) {
      filch_due.last->next = links;
      links = filch_links_take();
    }
    if (UNLIKELY(may_notify) && !may_notify(links, context)) {
      if (filch_hand_over(take_over, links, NULL)) return;
      may_notify = NULL;
    }
    filch_float_state_set(mode);
    links = notify_first(links, held);
    if (UNLIKELY(!filch_current_context)) return; /* it forked, and the rest are the parent's */
  }
}

static void flush(struct filch_link *links, _Atomic size_t *away, filch_link_filter *may_notify,
                  void *context) {
  struct filch_context own = filch_context_fresh(NULL, NULL);
  struct filch_held_links held = {.outer = own.held_links, .away = away};
  own.held_links = &held;
  struct filch_outer_context outer = filch_context_enter(&own, NULL);
  filch_float_state hosts = filch_float_state_get();
  bool was_running = filch_due.is_running;
  filch_due.is_running = true;

  filch_jump_guard guard;
  filch_jump_guard_enter(&guard);
  notify_all(links, &held, may_notify, context);
  filch_jump_guard_leave(&guard);

  filch_float_state_set(hosts);
  filch_due.is_running = filch_context_leave(outer) && was_running;
}

static bool are_back(void *away) {
  return LOAD((_Atomic size_t *)away, SEQ_CST) == 0; /* from take_over */
}

void filch_links_flush_while(filch_link_filter *may_notify, void *context) {
  _Atomic size_t away = 0;
  uint32_t generation = filch_process_generation;
  flush(NULL, &away, may_notify, context);
  if (UNLIKELY(!are_back(&away)) && !filch_is_inherited(generation)) {
    filch_wait_until(are_back, &away, filch_gate_at(&away));
  }
}

/* For a list that another thread has let go of. */
static void take_over(void *links, void *count) {
  _Atomic size_t *away = count;
  flush(links, away, NULL, NULL);
  if (away && FETCH_SUB(away, 1, SEQ_CST) == 1) filch_gate_open(filch_gate_at(away));
}

static struct filch_held_links *innermost_held(void) {
  return filch_current_context ? filch_current_context->held_links : NULL;
}

bool filch_links_are_held_back(void) {
  const struct filch_held_links *held = innermost_held();
  while (held && !LOAD(&held->first, RELAXED)) held = held->outer;
  return held != NULL;
}

static void let_go_of(struct filch_link *links, _Atomic size_t *away) {
  if (!links) return;
  if (away) FETCH_ADD(away, 1, RELAXED);
  if (!filch_hand_over(take_over, links, away)) take_over(links, away);
}

static bool release_callbacks(const struct filch_wait *wait, bool is_long) {
  struct filch_held_links *held = innermost_held();
  let_go_of(filch_links_take(), held ? held->away : NULL);
  /* A join or a timed wait ends without a callback's later siblings, so those keep their thread. */
  if (wait->joins_in || wait->timeout_ns != FILCH_FOREVER || wait->keeps_callbacks) return false;
  for (; held && is_long; held = held->outer) {
    let_go_of(EXCHANGE(&held->first, NULL, ACQUIRE), held->away); /* from notify_first */
  }
  return filch_links_are_held_back();
}

__attribute__((constructor(101))) static void watch_sleeps(void) {
  filch_release_callbacks = release_callbacks;
}

static void forget(void) { filch_due = (struct filch_due_links){0}; }

FILCH_MODULE(LINKS, .in_child = forget)
