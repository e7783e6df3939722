#include "executor/future/combinators.h"

#include <filch/stage.h>

#include "executor/future/listener.h"

/* Each input may take a reference, and the state has room for twice as many. */
#define MAX_INPUTS (1U << 28)

/* An input behind more futures than this counts as stuck: a needless run beats a hang. */
#define MAX_DEPTH 16

/* All-of has one listener, and moves it from the last input to the first. */
struct all {
  filch_future future;
  struct filch_listener listener;
  size_t count;
  size_t unsettled;             /* the inputs from here on have settled; for the notifier */
  _Atomic size_t readers;       /* of `inputs`: the listener, and searches */
  _Atomic uint64_t last_search; /* written by searches */
  filch_future *inputs[];
};

static void release_inputs(filch_future *future) {
  struct all *all = (struct all *)future;
  while (all->count > 0) filch_future_unref(all->inputs[--all->count]);
}

/* A pair keeps its inputs, as its value. */
static void stop_reading(struct all *all) {
  size_t readers = FETCH_SUB(&all->readers, 1, ACQ_REL); /* other readers finish before the last */
  assert(readers > 0);
  if (readers == 1 && !all->future.kind->dispose) release_inputs(&all->future);
}

/* Whether this search has been here already, by another way. */
static bool is_searched_again(_Atomic uint64_t *last_search, size_t next, uint64_t search) {
  return next == 0 && EXCHANGE(last_search, search, RELAXED) == search;
}

static filch_future *next_input_of_all(filch_future *future, size_t *next,
                                       const struct filch_input_search *search) {
  struct all *all = (struct all *)future;
  if (is_searched_again(&all->last_search, *next, search->number)) return NULL;
  size_t readers = LOAD(&all->readers, RELAXED);
  do {
    if (readers == 0) return NULL;
  } while (!CAS(&all->readers, &readers, readers + 1, RELAXED, RELAXED));
  while (*next < all->count && (filch_future_flags(all->inputs[*next]) & FUTURE_SETTLED)) ++*next;
  filch_future *input = *next < all->count ? all->inputs[(*next)++] : NULL;
  if (input) filch_future_ref(input);
  stop_reading(all);
  return input;
}

/* These two use up the listener's reference. */
static void end_all(struct all *all) {
  stop_reading(all);
  filch_future_unref(&all->future);
}

static void listen_to_next(struct all *all) {
  filch_future *future = &all->future;
  for (; all->unsettled > 0; all->unsettled--) {
    filch_future *input = all->inputs[all->unsettled - 1];
    if (filch_future_flags(input) & FUTURE_SETTLED) continue;
    filch_listener_follow(&all->listener, filch_future_retain(input));
    return;
  }
  filch_outcome outcome = {0};
  for (size_t i = 0; i < all->count && !outcome.status; i++) {
    outcome = filch_future_outcome(all->inputs[i]);
  }
  if (!outcome.status) outcome.value = future->kind->dispose ? all->inputs : NULL;
  if (filch_future_claim(future)) filch_future_settle(future, outcome);
  end_all(all);
}

static void notify_all(struct filch_listener *listener) {
  filch_future *source = filch_listener_take_source(listener);
  if (source) {
    filch_future_unref(source);
    listen_to_next((struct all *)listener->owner);
  } else {
    end_all((struct all *)listener->owner);
  }
}

static void withdraw_all(filch_future *future) {
  struct all *all = (struct all *)future;
  if (filch_listener_detach(&all->listener)) end_all(all);
}

#define ALL_KIND                                                                   \
  .notify = notify_all, .withdraw = withdraw_all, .next_input = next_input_of_all, \
  .needed_listener = offsetof(struct all, listener)
static const struct filch_future_kind all_kind = {ALL_KIND};
static const struct filch_future_kind pair_kind = {ALL_KIND, .dispose = release_inputs};

static filch_future *make_all_of(const struct filch_future_kind *kind, filch_future *const *futures,
                                 size_t count) {
  struct all *all = filch_future_allocate(
      sizeof *all + count * sizeof(filch_future *), kind,
      FUTURE_NO_BODY | FUTURE_HANDLE | (kind->dispose ? FUTURE_DISPOSES : 0), 2, NULL);
  if (!all) return NULL;
  filch_listener_init(&all->listener, &all->future);
  all->count = all->unsettled = count;
  atomic_init(&all->readers, 1);
  atomic_init(&all->last_search, 0);
  for (size_t i = 0; i < count; i++) all->inputs[i] = filch_future_retain(futures[i]);
  listen_to_next(all);
  return &all->future;
}

filch_future *filch_future_pair(filch_future *left, filch_future *right) {
  return make_all_of(&pair_kind, (filch_future *[]){left, right}, 2);
}

/* Any-of has a listener for each input. */
struct any {
  filch_future future;
  size_t count;
  _Atomic size_t failures_to_ignore; /* counted down by notifiers, in a race for a success */
  _Atomic uint64_t last_search;      /* written by searches */
  struct filch_listener listeners[];
};

static void withdraw_any(filch_future *future) {
  struct any *any = (struct any *)future;
  /* The last goes first, so that a cancelled task's worker does not start the next. */
  for (size_t i = any->count; i-- > 0;) {
    if (filch_listener_detach(&any->listeners[i])) filch_future_unref(future);
  }
}

static void notify_any(struct filch_listener *listener) {
  struct any *any = (struct any *)listener->owner;
  filch_future *source = filch_listener_take_source(listener);
  if (source) {
    bool decides = !any->future.kind->owns_sources || !filch_future_outcome(source).status ||
                   FETCH_SUB(&any->failures_to_ignore, 1, RELAXED) == 0;
    if (decides && filch_future_claim(&any->future)) {
      filch_future_forward(&any->future, source);
      withdraw_any(&any->future);
    } else if (!decides) {
      filch_future_note_change(&any->future, filch_future_flags(&any->future));
    }
    filch_future_unref(source);
  }
  filch_future_unref(&any->future);
}

static bool is_stuck(const struct filch_input_search *search, filch_future *future, unsigned depth);

/* Whether each input is stuck, or else has failed and is out of the race. */
static bool are_all_stuck(const struct filch_input_search *search, struct any *any,
                          unsigned depth) {
  bool stuck = true;
  for (size_t i = 0; i < any->count && stuck; i++) {
    filch_future *input = filch_listener_borrow_source(&any->listeners[i]);
    if (!input) continue;
    uint64_t state = filch_future_flags(input);
    stuck = state & FUTURE_SETTLED ? any->future.kind->owns_sources && filch_status_in(state)
                                   : is_stuck(search, input, depth);
    filch_future_unref(input);
  }
  return stuck;
}

/* Whether it cannot settle before a runnable task has run. */
static bool is_stuck(const struct filch_input_search *search, filch_future *future,
                     unsigned depth) {
  if (depth == MAX_DEPTH) return true;
  uint64_t state = FETCH_OR(&future->state, FUTURE_AWAITED | FUTURE_SEARCHED, SEQ_CST);
  if (state & (FUTURE_SETTLED | FUTURE_TIMED)) return false;
  if (search->is_runnable(search->home, future)) return true;
  if (future->kind->is_race) return are_all_stuck(search, (struct any *)future, depth + 1);
  struct filch_listener *listener = filch_needed_listener(future);
  filch_future *source = listener ? filch_listener_borrow_source(listener) : NULL;
  bool stuck = source && is_stuck(search, source, depth + 1);
  if (source) filch_future_unref(source);
  return stuck;
}

/* Offers no input while one could win unaided: the helper might be stuck running the loser. */
static filch_future *next_input_of_any(filch_future *future, size_t *next,
                                       const struct filch_input_search *search) {
  struct any *any = (struct any *)future;
  if (is_searched_again(&any->last_search, *next, search->number)) return NULL;
  if (*next == 0 && !are_all_stuck(search, any, 0)) return NULL;
  filch_future *input = NULL;
  while (!input && *next < any->count)
    input = filch_listener_borrow_source(&any->listeners[(*next)++]);
  return input;
}

#define ANY_KIND \
  .notify = notify_any, .withdraw = withdraw_any, .next_input = next_input_of_any, .is_race = true
static const struct filch_future_kind any_kind = {ANY_KIND};
static const struct filch_future_kind race_kind = {ANY_KIND, .owns_sources = true};

static filch_future *make_any_of(const struct filch_future_kind *kind, filch_future *const *futures,
                                 size_t count) {
  struct any *any = filch_future_allocate(sizeof *any + count * sizeof any->listeners[0], kind,
                                          FUTURE_NO_BODY | FUTURE_HANDLE, 1 + count, NULL);
  if (!any) return NULL;
  any->count = count;
  atomic_init(&any->last_search, 0);
  atomic_init(&any->failures_to_ignore, count - 1);
  for (size_t i = 0; i < count; i++) filch_listener_init(&any->listeners[i], &any->future);
  for (size_t i = 0; i < count; i++) {
    filch_listener_attach(&any->listeners[i], filch_future_retain(futures[i]));
  }
  /* An early winner has missed the listeners that came after it. */
  if (filch_future_flags(&any->future) & FUTURE_CLAIMED) withdraw_any(&any->future);
  return &any->future;
}

filch_future *filch_future_first_success(filch_future *const *futures, size_t count) {
  return make_any_of(&race_kind, futures, count);
}

static filch_status check_inputs(filch_future *const *futures, size_t first, size_t count) {
  if (count > MAX_INPUTS) return INVALID("count is %zu, above the limit of %u", count, MAX_INPUTS);
  for (size_t i = first; i < count; i++) {
    if (!futures[i]) return INVALID("futures[%zu] is NULL", i);
    if (filch_future_check(futures[i], "futures")) return FILCH_INHERITED;
  }
  return FILCH_OK;
}

static filch_status hand_out(filch_future *made, filch_future **future) {
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  *future = made;
  filch_listeners_run();
  return FILCH_OK;
}

static bool has_succeeded(const filch_future *future) {
  uint64_t state = filch_future_flags(future);
  return (state & FUTURE_SETTLED) && !filch_status_in(state);
}

filch_status filch_future_all_of(filch_future *const *futures, size_t count, filch_future **all) {
  if (!all) return filch_fail_null("all");
  if (count && !futures) return filch_fail_null("futures");
  /* Those that have succeeded already need not be held, and the oldest are the likeliest to. */
  size_t done = 0;
  while (done < count && futures[done] && has_succeeded(futures[done])) done++;
  filch_status status = check_inputs(futures, done, count);
  if (status) return status;
  return hand_out(make_all_of(&all_kind, done < count ? futures + done : NULL, count - done), all);
}

filch_status filch_future_any_of(filch_future *const *futures, size_t count, filch_future **any) {
  if (!any) return filch_fail_null("any");
  if (!count) return INVALID("count is 0, so any-of could never settle");
  if (!futures) return filch_fail_null("futures");
  filch_status status = check_inputs(futures, 0, count);
  return status ? status : hand_out(make_any_of(&any_kind, futures, count), any);
}
