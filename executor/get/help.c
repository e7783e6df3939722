/*
 * A helper traces a path from the awaited future down through the sources that it certainly needs,
 * and runs the task at its end or sleeps there. What that would make late, and the inputs that the
 * path passes by, it leaves to other workers. It turns to those only when there are none.
 */
#include "executor/get/help.h"

#include "executor/future/changes.h"
#include "executor/future/listener.h"
#include "executor/get/in_place.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/wait.h"
#include "runtime/time/timers.h"

static _Atomic uint64_t searches;

#define NOWHERE SIZE_MAX

struct helper {
  filch_executor *own;  /* whose worker the thread is; may be NULL */
  filch_executor *home; /* whose task the code is part of, or else `own` */

  struct filch_path path;
  uint64_t revocations;       /* when it was last traced from the start */
  const filch_future *source; /* what the listener of its end pointed to */
  size_t first_fork;          /* the place of the first future that has several inputs */
  filch_future *delegated;    /* to a stand-in; held, so that no other future takes its address */
  const struct filch_path *found; /* ends in the last resort */

  /* A search of all the inputs below that fork. It goes on where it last found a task. */
  struct filch_path search;
  bool has_search, is_search_over;
  uint64_t search_number, changes_seen;
  size_t first_race;
};

static bool has_settled(const filch_future *future) {
  return filch_future_flags(future) & FUTURE_SETTLED;
}

static bool is_timed(const filch_future *future) {
  return filch_future_flags(future) & FUTURE_TIMED;
}

static filch_future *end_of(const struct filch_path *path) { return filch_path_last(path)->future; }

/* A timeout must be able to end the wait, so the sources below one are left to other workers. */
static struct filch_listener *listener_to_follow(filch_future *future) {
  return is_timed(future) ? NULL : filch_needed_listener(future);
}

static void cut_path(struct helper *helper, size_t length) {
  filch_path_cut(&helper->path, length);
  if (helper->first_fork >= length) helper->first_fork = NOWHERE;
}

static void trace(struct helper *helper) {
  struct filch_path *path = &helper->path;
  uint64_t revocations_now = LOAD(&filch_graph_changes.revocations, SEQ_CST);
  if (revocations_now != helper->revocations) cut_path(helper, 1);
  helper->revocations = revocations_now;
  while (path->length > 1 && has_settled(end_of(path))) cut_path(helper, path->length - 1);
  for (;;) {
    filch_future *end = end_of(path);
    struct filch_listener *listener = listener_to_follow(end);
    FETCH_OR(&end->state, FUTURE_AWAITED | (listener ? FUTURE_TRACED : 0), SEQ_CST);
    if (end->kind->next_input && !is_timed(end) && helper->first_fork == NOWHERE) {
      helper->first_fork = path->length - 1;
    }
    filch_future *source = listener ? filch_listener_borrow_source(listener) : NULL;
    helper->source = source;
    if (!source) return;
    if (filch_path_would_circle(path, source) || has_settled(source) || has_settled(end)) {
      filch_future_unref(source);
      return;
    }
    filch_path_extend(path, source);
  }
}

static bool may_start(const filch_executor *executor, filch_future *future) {
  return executor && filch_is_queued_on(executor, future) && !filch_is_interrupted();
}

/* A body may outlast a timeout, whether that is its own or the waiter's. */
static bool may_run_at_once(const filch_executor *own, filch_future *future) {
  return may_start(own, future) && !is_timed(future) && !filch_flag_is_timed(filch_current_flag());
}

static bool may_run_end(const struct helper *helper) {
  filch_future *end = end_of(&helper->path);
  return end != helper->delegated && may_run_at_once(helper->own, end);
}

static bool is_last_resort(const struct helper *helper, filch_future *future) {
  return future != helper->delegated && may_start(helper->home, future);
}

static bool has_changed(void *context) {
  const struct helper *helper = context;
  filch_future *end = end_of(&helper->path);
  const struct filch_listener *listener = listener_to_follow(end);
  return has_settled(end) || may_run_end(helper) ||
         (listener && LOAD(&listener->source, SEQ_CST) != helper->source) ||
         LOAD(&filch_graph_changes.revocations, SEQ_CST) != helper->revocations;
}

/* The last resort. */

static bool is_queued_on(const void *executor, filch_future *future) {
  return filch_is_queued_on(executor, future);
}

static filch_future *next_source(struct filch_path_step *step,
                                 const struct filch_input_search *search) {
  filch_future *future = step->future;
  if (has_settled(future)) return NULL;
  if (future->kind->next_input) return future->kind->next_input(future, &step->next_input, search);
  struct filch_listener *listener = step->next_input++ == 0 ? listener_to_follow(future) : NULL;
  return listener ? filch_listener_borrow_source(listener) : NULL;
}

static void cut_search(struct helper *helper, size_t length) {
  if (length == 0) helper->is_search_over = true;
  filch_path_cut(&helper->search, length ? length : 1);
  if (helper->first_race >= length) helper->first_race = NOWHERE;
}

static bool search_on(struct helper *helper) {
  struct filch_path *search = &helper->search;
  while (!helper->is_search_over) {
    if (helper->first_race == NOWHERE && end_of(search)->kind->is_race) {
      helper->first_race = search->length - 1;
    }
    filch_future *source = next_source(
        filch_path_last(search),
        &(struct filch_input_search){helper->search_number, is_queued_on, helper->home});
    if (!source) {
      cut_search(helper, search->length - 1);
      continue;
    }
    uint64_t state = FETCH_OR(&source->state, FUTURE_AWAITED | FUTURE_SEARCHED, SEQ_CST);
    if ((state & (FUTURE_SETTLED | FUTURE_TIMED)) || filch_path_would_circle(search, source)) {
      filch_future_unref(source);
      continue;
    }
    filch_path_extend(search, source);
    if (is_last_resort(helper, source)) return true;
  }
  return false;
}

static void end_search(struct helper *helper) {
  if (!helper->has_search) return;
  filch_future *start = helper->search.steps[0].future;
  filch_path_end(&helper->search);
  filch_future_unref(start);
  helper->has_search = false;
}

static bool search_inputs(struct helper *helper) {
  filch_future *fork = helper->path.steps[helper->first_fork].future;
  uint64_t changes = LOAD(&filch_graph_changes.to_searched, SEQ_CST);
  if (helper->has_search && helper->search.steps[0].future == fork) {
    if (search_on(helper)) return true;
    if (changes == helper->changes_seen) return false;
  }
  end_search(helper);
  filch_future_ref(fork);
  FETCH_OR(&fork->state, FUTURE_AWAITED | FUTURE_SEARCHED, SEQ_CST);
  filch_path_begin(&helper->search, fork);
  helper->has_search = true;
  helper->is_search_over = false;
  helper->search_number = FETCH_ADD(&searches, 1, RELAXED) + 1;
  helper->changes_seen = changes;
  helper->first_race = NOWHERE;
  return search_on(helper);
}

/* A source that has a timeout fails when that runs out, so the wait ends without it. */
static bool find_last_resort(void *context) {
  struct helper *helper = context;
  filch_future *end = end_of(&helper->path);
  helper->found = NULL;
  if (is_last_resort(helper, end) && (helper->path.length == 1 || !is_timed(end))) {
    helper->found = &helper->path;
  } else if (helper->first_fork != NOWHERE && search_inputs(helper)) {
    helper->found = &helper->search;
  }
  return helper->found != NULL;
}

static void set_delegated(struct helper *helper, filch_future *future) {
  if (future) filch_future_ref(future);
  if (helper->delegated) filch_future_unref(helper->delegated);
  helper->delegated = future;
}

static void run_end_of(struct helper *helper, filch_executor *executor,
                       const struct filch_path *path) {
  bool is_own = executor == helper->own;
  filch_status status = FILCH_NO_THREAD;
  if (!is_own || !filch_stack_has_room()) status = filch_run_on_stand_in(executor, end_of(path));
  if (!status) {
    set_delegated(helper, end_of(path));
  } else if (status ==
             FILCH_REJECTED) { /* another piece has started one, which may not get to this */
    end_search(helper);
  } else if (is_own && !filch_stack_is_nearly_full()) {
    filch_run_in_place(path->steps, path->length);
  } else {
    filch_sleep(FILCH_TIMER_RETRY);
    end_search(helper);
  }
}

static filch_status await_change(struct helper *helper) {
  bool is_alone = helper->home == helper->own && filch_pool_would_starve(helper->home->pool);
  if (is_alone && find_last_resort(helper)) return FILCH_WOULD_DEADLOCK;
  bool looks_further = helper->path.length > 1 || helper->first_fork != NOWHERE;
  return filch_wait(
      &(struct filch_wait){.is_ready = has_changed,
                           .arg = helper,
                           .eventcount = filch_eventcount_at(end_of(&helper->path)),
                           .timeout_ns = FILCH_FOREVER,
                           .is_interruptible = true,
                           .also = looks_further ? &filch_graph_changes.waiters : NULL,
                           .last_resort = find_last_resort,
                           .last_resort_in = helper->home->pool});
}

static filch_status take_step(struct helper *helper) {
  filch_future *end = end_of(&helper->path);
  if (may_run_end(helper)) {
    run_end_of(helper, helper->own, &helper->path);
    return FILCH_OK;
  }
  if (filch_future_is_callers(end) && !has_settled(end)) return FILCH_WOULD_DEADLOCK;
  filch_status status = await_change(helper);
  if (status != FILCH_WOULD_DEADLOCK) return status;
  run_end_of(helper, helper->home, helper->found);
  /* One input may have decided a race, and the others are then not needed. */
  if (helper->found == &helper->search && helper->has_search && helper->first_race != NOWHERE) {
    /* The inputs of invoke_any are plain tasks, so a failure leaves the others as stuck as before.
     */
    bool goes_on = helper->search.steps[helper->first_race].future->kind->owns_sources &&
                   has_settled(end_of(&helper->search));
    cut_search(helper, helper->first_race + goes_on);
  }
  return FILCH_OK;
}

static filch_executor *home_executor(void) {
  struct filch_home *home = filch_flag_home(filch_current_flag());
  return home ? filch_executor_of(filch_pool_client(filch_pool_of_home(home)))
              : filch_own_executor();
}

/* A promise or a plain task has no sources, and is never queued later. */
bool filch_may_help(filch_future *future) {
  return (future->kind->withdraw ||
          (filch_future_flags(future) & (FUTURE_QUEUED | FUTURE_STARTED)) == FUTURE_QUEUED) &&
         home_executor();
}

__attribute__((noinline)) static filch_status help_along_path(filch_future *future) {
  struct helper helper;
  helper.own = filch_own_executor();
  helper.home = home_executor();
  helper.revocations = 0;
  helper.first_fork = NOWHERE;
  helper.delegated = NULL;
  helper.has_search = false;
  filch_path_begin(&helper.path, future);

  filch_status status = FILCH_OK;
  while (!status && !has_settled(future)) {
    trace(&helper);
    if (!has_settled(future)) status = take_step(&helper);
  }
  end_search(&helper);
  set_delegated(&helper, NULL);
  filch_path_end(&helper.path);
  return has_settled(future) ? FILCH_OK : status;
}

filch_status filch_help_until_settled(filch_future *future) {
  /* The usual case needs no path, which keeps the frames of nested gets small. */
  if (may_run_at_once(filch_own_executor(), future) && filch_stack_has_room()) {
    filch_run_in_place(&(struct filch_path_step){future, 0}, 1);
  }
  return has_settled(future) ? FILCH_OK : help_along_path(future);
}
