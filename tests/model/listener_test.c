// Borrowing a listener's source while another thread takes it, and gives up the last reference.
#include "executor/future/listener.h"

#include "tests/model/scenario.h"

static struct filch_listener watch;

// It has one reference, and no handle.
static filch_future *make_source(void) {
  filch_promise *promise = NULL;
  filch_future *source = NULL;
  EXPECT(filch_promise_create(NULL, &promise, &source) == FILCH_OK);
  EXPECT(filch_promise_complete(promise, NULL) == FILCH_OK);
  filch_promise_release(promise);
  filch_future_ref(source);
  filch_future_release(source);
  return source;
}

static void *borrow(void *unused) {
  filch_future *source = filch_listener_borrow_source(&watch);
  if (!source) return unused;
  EXPECT(filch_future_flags(source) & FUTURE_SETTLED);
  filch_future_unref(source);
  return unused;
}

static void take_and_let_go(filch_future *source) {
  EXPECT(filch_listener_take_source(&watch) == source);
  filch_future_unref(source);
}

static void a_borrower_meets_the_taker(void) {
  filch_future *source = make_source();
  STORE(&watch.source, source, RELAXED);
  pthread_t borrower = start(borrow, NULL);
  take_and_let_go(source);
  finish(borrower);
}
MODEL_TEST(listener, a_borrower_meets_the_taker, BOUNDED(4, 2))

// As an all-of does, whose next input may be the same future.
static void borrowers_meet_a_listener_that_moves_on(void) {
  filch_future *first = make_source(), *second = model_choose(2) ? first : make_source();
  if (second == first) filch_future_ref(first);
  STORE(&watch.source, first, RELAXED);
  pthread_t borrowers[] = {start(borrow, NULL), start(borrow, NULL)};
  take_and_let_go(first);
  STORE(&watch.source, second, SEQ_CST);
  take_and_let_go(second);
  finish(borrowers[0]), finish(borrowers[1]);
}
MODEL_TESTS(listener, borrowers_meet_a_listener_that_moves_on, BOUNDED(2, 0), RANDOM(10000))
