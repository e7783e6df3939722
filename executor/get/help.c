/*
 * A helper traces a path from the awaited future down through the sources that it certainly needs,
 * and runs the task at its end or sleeps there. Tasks under a timeout, and inputs off the path, are
 * left to other workers. It runs those only as a last resort, when no worker is free to.
 */
#include "executor/get/help.h"

#include "executor/future/listener.h"
#include "executor/get/in_place.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/wait.h"
#include "runtime/time/timers.h"

#define NOWHERE SIZE_MAX

/* It holds a reference to the future of each step. */
struct path {
  struct filch_path_step *steps, at_hand[16];
  size_t length, room;
  size_t mark; /* the place of a step, until that is cut off; or NOWHERE */
};

static void path_init(struct path *path) {
  path->steps = path->at_hand;
  path->length = 0;
  path->room = sizeof path->at_hand / sizeof path->at_hand[0];
  path->mark = NOWHERE;
}

static void path_cut(struct path *path, size_t length) {
  while (path->length > length) filch_future_unref(path->steps[--path->length].future);
  if (path->mark >= length) path->mark = NOWHERE;
}

static void path_destroy(struct path *path) {
  path_cut(path, 0);
  if (path->steps != path->at_hand) free(path->steps);
}

static bool path_widen(struct path *path) {
  assert(path->room > 0);
  struct filch_path_step *wider = malloc(2 * path->room * sizeof *wider);
  if (!wider) return false;
  for (size_t i = 0; i < path->length; i++) wider[i] = path->steps[i];
  if (path->steps != path->at_hand) free(path->steps);
  path->steps = wider;
  path->room *= 2;
  return true;
}

/* Takes over a reference. Short of memory it replaces the last step, and so leaves a gap. */
static void path_extend(struct path *path, filch_future *future) {
  if (path->length == path->room && !path_widen(path)) path_cut(path, path->length - 1);
  path->steps[path->length++] = (struct filch_path_step){future, 0};
}

/* Composing can close a circle, and a path that goes round one comes to repeat its middle. */
static bool path_would_circle(const struct path *path, const filch_future *source) {
  return source == path->steps[path->length / 2].future;
}

static _Atomic uint64_t searches; /* numbers them; any helper adds to it */

struct helper {
  filch_executor *own;  /* whose worker the thread is; may be NULL */
  filch_executor *home; /* whose task the code is part of, or else `own` */

  struct path path;           /* marked at the first future that has several inputs */
  uint64_t revocations;       /* their count when the path was last traced from the start */
  const filch_future *source; /* what the listener of its end pointed to */
  filch_future *delegated;    /* to a stand-in; held, so that no other future takes its address */
  const struct path *found;   /* ends in the task to run as a last resort */

  /* A depth-first search of the inputs below that mark. It goes on where it last found a task. */
  filch_future *search_root; /* held; NULL if there is no search */
  struct path search;        /* marked at the first race; empty once it is over */
  uint64_t search_number, changes_seen;
};

static void hold(filch_future **held, filch_future *future) {
  if (future) filch_future_ref(future);
  if (*held) filch_future_unref(*held);
  *held = future;
}

static bool has_settled(const filch_future *future) {
  return filch_future_flags(future) & FUTURE_SETTLED;
}

static bool is_timed(const filch_future *future) {
  return filch_future_flags(future) & FUTURE_TIMED;
}

static filch_future *end_of(const struct path *path) {
  assert(path->length > 0);
  return path->steps[path->length - 1].future;
}

/* A timeout must be able to end the wait, so the sources below one are left to other workers. */
static struct filch_listener *listener_to_follow(filch_future *future) {
  return is_timed(future) ? NULL : filch_needed_listener(future);
}

/* Extends the path as far as it goes. Its flags make a change to any step wake the helper. */
static void trace(struct helper *helper) {
  struct path *path = &helper->path;
  uint64_t revocations_now = LOAD(&filch_graph_changes.revocations, SEQ_CST);
  if (revocations_now != helper->revocations) path_cut(path, 1);
  helper->revocations = revocations_now;
  while (path->length > 1 && has_settled(end_of(path))) path_cut(path, path->length - 1);
  for (;;) {
    filch_future *end = end_of(path);
    struct filch_listener *listener = listener_to_follow(end);
    FETCH_OR(&end->state, FUTURE_AWAITED | (listener ? FUTURE_TRACED : 0), SEQ_CST);
    if (end->kind->next_input && !is_timed(end) && path->mark == NOWHERE) {
      path->mark = path->length - 1;
    }
    filch_future *source = listener ? filch_listener_borrow_source(listener) : NULL;
    helper->source = source;
    if (!source) return;
    if (path_would_circle(path, source) || has_settled(source) || has_settled(end)) {
      filch_future_unref(source);
      return;
    }
    path_extend(path, source);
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

static bool search_on(struct helper *helper) {
  struct path *search = &helper->search;
  while (search->length > 0) {
    if (search->mark == NOWHERE && end_of(search)->kind->is_race) search->mark = search->length - 1;
    filch_future *source = next_source(
        &search->steps[search->length - 1],
        &(struct filch_input_search){helper->search_number, is_queued_on, helper->home});
    if (!source) {
      path_cut(search, search->length - 1);
      continue;
    }
    uint64_t state = FETCH_OR(&source->state, FUTURE_AWAITED | FUTURE_SEARCHED, SEQ_CST);
    if ((state & (FUTURE_SETTLED | FUTURE_TIMED)) || path_would_circle(search, source)) {
      filch_future_unref(source);
      continue;
    }
    path_extend(search, source);
    if (is_last_resort(helper, source)) return true;
  }
  return false;
}

static void end_search(struct helper *helper) {
  path_cut(&helper->search, 0);
  hold(&helper->search_root, NULL);
}

static bool search_inputs(struct helper *helper) {
  filch_future *root = helper->path.steps[helper->path.mark].future;
  uint64_t changes = LOAD(&filch_graph_changes.to_searched, SEQ_CST);
  if (helper->search_root == root) {
    if (search_on(helper)) return true;
    if (changes == helper->changes_seen) return false;
  }
  end_search(helper);
  filch_future_ref(root);
  FETCH_OR(&root->state, FUTURE_AWAITED | FUTURE_SEARCHED, SEQ_CST);
  path_extend(&helper->search, root);
  hold(&helper->search_root, root);
  helper->search_number = FETCH_ADD(&searches, 1, RELAXED) + 1;
  helper->changes_seen = changes;
  return search_on(helper);
}

/* A source that has a timeout fails when that runs out, so the wait ends without it. */
static bool find_last_resort(void *context) {
  struct helper *helper = context;
  filch_future *end = end_of(&helper->path);
  helper->found = NULL;
  if (is_last_resort(helper, end) && (helper->path.length == 1 || !is_timed(end))) {
    helper->found = &helper->path;
  } else if (helper->path.mark != NOWHERE && search_inputs(helper)) {
    helper->found = &helper->search;
  }
  return helper->found != NULL;
}

/* On this stack if most of it is left; else on a stand-in; else here, unless it is nearly full. */
static void run_end_of(struct helper *helper, filch_executor *executor, const struct path *path) {
  bool is_own = executor == helper->own;
  bool has_room = is_own && filch_stack_has_quarters(3);
  filch_status status = has_room ? FILCH_NO_THREAD : filch_run_on_stand_in(executor, end_of(path));
  if (!status) {
    hold(&helper->delegated, end_of(path));
  } else if (status == FILCH_REJECTED) { /* another piece's stand-in may not get to this */
    end_search(helper);
  } else if (is_own && filch_stack_has_quarters(1)) {
    filch_run_in_place(path->steps, path->length);
  } else {
    filch_sleep(FILCH_TIMER_RETRY);
    end_search(helper);
  }
}

static filch_status await_change(struct helper *helper) {
  bool is_alone = helper->home == helper->own && filch_pool_would_starve(helper->home->pool);
  if (is_alone && find_last_resort(helper)) return FILCH_WOULD_DEADLOCK;
  bool looks_further = helper->path.length > 1 || helper->path.mark != NOWHERE;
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
  if (helper->found == &helper->search && helper->search.mark != NOWHERE) {
    /* invoke_any's inputs are plain tasks, so a failure leaves the others as stuck as before. */
    bool goes_on = helper->search.steps[helper->search.mark].future->kind->owns_sources &&
                   has_settled(end_of(&helper->search));
    path_cut(&helper->search, helper->search.mark + goes_on);
  }
  return FILCH_OK;
}

static filch_executor *home_executor(void) {
  struct filch_home *home = filch_flag_home(filch_current_flag());
  return home ? filch_executor_of(filch_pool_client(filch_pool_of_home(home)))
              : filch_own_executor();
}

__attribute__((noinline)) static filch_status help_along_path(filch_future *future,
                                                              filch_executor *home) {
  struct helper helper = {.own = filch_own_executor(), .home = home};
  path_init(&helper.path);
  path_init(&helper.search);
  filch_future_ref(future);
  path_extend(&helper.path, future);

  filch_status status = FILCH_OK;
  while (!status && !has_settled(future)) {
    trace(&helper);
    if (!has_settled(future)) status = take_step(&helper);
  }
  path_destroy(&helper.search);
  hold(&helper.search_root, NULL);
  hold(&helper.delegated, NULL);
  path_destroy(&helper.path);
  return has_settled(future) ? FILCH_OK : status;
}

filch_status filch_help_until_settled(filch_future *future) {
  /* A promise or a plain task has no sources, and is never queued later. */
  bool is_helpable = future->kind->withdraw || filch_is_queued(filch_future_flags(future));
  filch_executor *home = is_helpable ? home_executor() : NULL;
  if (!home) return FILCH_OK;
  /* The usual case needs no path, which keeps the frames of nested gets small. */
  if (may_run_at_once(filch_own_executor(), future) && filch_stack_has_quarters(3)) {
    filch_run_in_place(&(struct filch_path_step){future, 0}, 1);
  }
  return has_settled(future) ? FILCH_OK : help_along_path(future, home);
}
