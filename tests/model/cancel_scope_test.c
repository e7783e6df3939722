// A chain of cancel scopes whose middle ones close, against a stop and a walk from the innermost.
#include "runtime/context/cancel_scope.h"

#include <stdlib.h>

#include "runtime/context/context.h"
#include "tests/model/scenario.h"

enum { ROOT, UPPER, LOWER, LEAF, SCOPES };

static struct filch_cancel_scope *scopes[SCOPES];
static struct parcel reason;

static struct filch_cancel_scope *open_in(struct filch_cancel_scope *parent) {
  struct filch_context context = {.scope = parent};
  struct filch_outer_context own = filch_context_enter(&context, NULL);
  struct filch_cancel_scope *scope = NULL;
  EXPECT(filch_cancel_scope_open(&scope, false));
  filch_context_leave(own);
  return scope;
}

static void open_chain(void) {
  model_explore(false);
  for (size_t i = 0; i < SCOPES; i++) scopes[i] = open_in(i == ROOT ? NULL : scopes[i - 1]);
}

static void *close_scope(void *scope) {
  if (filch_cancel_scope_close(scope)) free(scope);
  return NULL;
}

static void *stop(void *scope) {
  pack(&reason);
  filch_cancel_scope_stop(scope, FILCH_CANCELLED, 0);
  return NULL;
}

static void *stop_and_close(void *scope) {
  stop(scope);
  return close_scope(scope);
}

// The lower scope takes the closed one out of the chain, and must keep its verdict for the leaf.
static void a_walk_meets_a_stopped_scope_that_is_skipped(void) {
  open_chain();
  stop_and_close(scopes[UPPER]);
  bool has_root = model_choose(2);
  if (!has_root) close_scope(scopes[ROOT]);
  model_explore(true);
  pthread_t closer = start(close_scope, scopes[LOWER]);
  EXPECT(filch_cancel_scope_has_stopped(scopes[LEAF]));
  close_scope(scopes[LEAF]);
  finish(closer);
  if (has_root) close_scope(scopes[ROOT]);
}
MODEL_TEST(cancel_scope, a_walk_meets_a_stopped_scope_that_is_skipped, BOUNDED(2, 1))

// No look that comes too early hides the stop later, whichever scopes have left the chain.
static void closing_meets_a_stop_and_a_walk(void) {
  open_chain();
  size_t stopped = model_choose(2) ? ROOT : UPPER;
  pthread_t threads[] = {start(stop_and_close, scopes[stopped]),
                         start(close_scope, scopes[ROOT + UPPER - stopped]),
                         start(close_scope, scopes[LOWER])};
  struct filch_cancel_scope *newcomer = open_in(scopes[LEAF]);
  if (filch_cancel_scope_has_stopped(model_choose(2) ? newcomer : scopes[LEAF])) deliver(&reason);
  for (size_t i = 0; i < 3; i++) finish(threads[i]);
  EXPECT(filch_cancel_scope_has_stopped(newcomer) && filch_cancel_scope_has_stopped(scopes[LEAF]));
  close_scope(scopes[LEAF]);
  close_scope(newcomer);
}
MODEL_TEST(cancel_scope, closing_meets_a_stop_and_a_walk, RANDOM(15000))

// The stop of a stranger makes the leaf walk the whole chain, while parts of that are freed.
static void closing_stops_nobody(void) {
  open_chain();
  stop_and_close(open_in(NULL));
  pthread_t closers[] = {start(close_scope, scopes[UPPER]), start(close_scope, scopes[LOWER])};
  EXPECT(!filch_cancel_scope_has_stopped(scopes[LEAF]));
  struct filch_context context = {.scope = scopes[LEAF]};
  struct filch_outer_context own = filch_context_enter(&context, NULL);
  EXPECT(filch_cancel_scope_encloses_caller(scopes[ROOT]));
  filch_context_leave(own);
  close_scope(scopes[ROOT]);
  close_scope(scopes[LEAF]);
  finish(closers[0]), finish(closers[1]);
}
MODEL_TEST(cancel_scope, closing_stops_nobody, RANDOM(8000))
