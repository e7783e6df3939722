// Every way to split work, each made to run one function on a thread other than its caller's.
#ifndef FILCH_TESTS_COMBINED_PIECES_H
#define FILCH_TESTS_COMBINED_PIECES_H

#include <pthread.h>
#include <stdlib.h>

#include "tests/support/pools.h"

struct theft {
  void (*fn)(void *);
  void *arg;
  pthread_t caller;
  struct latch stolen;
  atomic_bool is_claimed;
  unsigned callers_comparisons;
};

// The body of every piece. It holds the caller until a thief has come, and the first thief runs
// `fn`. The caller then goes on to the library's own wait.
static inline void visit_piece(void *arg) {
  struct theft *theft = arg;
  if (pthread_equal(pthread_self(), theft->caller)) {
    latch_wait(&theft->stolen);
  } else if (!atomic_exchange(&theft->is_claimed, true)) {
    latch_arrive(&theft->stolen);
    theft->fn(theft->arg);
  }
}

static inline void split_by_join(filch_pool *pool, struct theft *theft) {
  filch_join(pool, visit_piece, theft, visit_piece, theft);
}

FILCH_TASK(void, visit_in_fork, (struct theft *, theft), (bool, forks)) {
  if (!forks) {
    visit_piece(theft);
    return;
  }
  FILCH_FORK(other, visit_in_fork, theft, false);
  visit_piece(theft);
  FILCH_JOIN(other);
}

static inline void split_by_fork(filch_pool *pool, struct theft *theft) {
  FILCH_RUN(pool, visit_in_fork, theft, true);
}

static inline void visit_in_range(size_t begin, size_t end, void *theft) {
  (void)begin, (void)end;
  visit_piece(theft);
}

static inline void split_by_loop(filch_pool *pool, struct theft *theft) {
  filch_for(pool, 0, 2, visit_in_range, theft);
}

static inline void visit_in_fold(size_t begin, size_t end, void *value, void *theft) {
  (void)begin, (void)end, (void)value;
  visit_piece(theft);
}

static inline void keep_left(void *left, const void *right, void *unused) {
  (void)left, (void)right, (void)unused;
}

static inline void split_by_reduce(filch_pool *pool, struct theft *theft) {
  filch_reducer reducer = {1, "", visit_in_fold, keep_left};
  CHECK_OK(filch_reduce(pool, 0, 2, &reducer, theft, &(char){0}, NULL));
}

static inline void split_by_scan(filch_pool *pool, struct theft *theft) {
  filch_reducer reducer = {1, "", visit_in_fold, keep_left};
  CHECK_OK(filch_scan(pool, 0, 64, &reducer, visit_in_fold, theft, &(char){0}, NULL));
}

static inline int visit_in_comparison(const void *a, const void *b, void *arg) {
  struct theft *theft = arg;
  // A sort may look at a few elements before it shares any work.
  bool is_early =
      pthread_equal(pthread_self(), theft->caller) && theft->callers_comparisons++ < 200;
  if (!is_early) visit_piece(theft);
  return *(const int *)a - *(const int *)b;
}

static inline void split_by_sort(filch_pool *pool, struct theft *theft) {
  enum { COUNT = 10000 };
  int *numbers = malloc(COUNT * sizeof *numbers);
  CHECK(numbers != NULL);
  for (int i = 0; i < COUNT; i++) numbers[i] = i * 7919 % COUNT;
  filch_sort(pool, numbers, COUNT, sizeof *numbers, visit_in_comparison, theft);
  free(numbers);
}

static inline filch_group *group_on(filch_pool *pool) {
  filch_group *group = NULL;
  CHECK_OK(filch_group_create(pool, NULL, &group));
  return group;
}

static inline int visit_in_group(void *theft) {
  visit_piece(theft);
  return 0;
}

static inline void split_by_group(filch_pool *pool, struct theft *theft) {
  filch_group *group = group_on(pool);
  CHECK_OK(filch_group_spawn(group, visit_in_group, theft));
  visit_piece(theft);
  CHECK_OK(filch_group_destroy(group));
}

enum piece_kind { JOIN, FORK, LOOP, REDUCE, SCAN, SORT, GROUP, PIECE_KINDS };

#define FOR_EACH_PIECE_KIND(kind) for (enum piece_kind kind = JOIN; (kind) < PIECE_KINDS; (kind)++)

static inline const char *piece_name(enum piece_kind kind) {
  static const char *const names[] = {"join", "fork", "loop", "reduce", "scan", "sort", "group"};
  return names[kind];
}

// Returns once another thread of `pool` has run `fn(arg)` as a piece of the caller's work.
static inline void run_on_thief(enum piece_kind kind, filch_pool *pool, void (*fn)(void *),
                                void *arg) {
  static void (*const splits[])(filch_pool *, struct theft *) = {
      split_by_join, split_by_fork, split_by_loop, split_by_reduce,
      split_by_scan, split_by_sort, split_by_group};
  struct theft theft = {.fn = fn, .arg = arg, .caller = pthread_self(), .stolen = {1}};
  splits[kind](pool, &theft);
  CHECK(latch_is_open(&theft.stolen));
}

#endif
