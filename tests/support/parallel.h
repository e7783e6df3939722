// What the tests of loops and groups share.
#ifndef FILCH_TESTS_SUPPORT_PARALLEL_H
#define FILCH_TESTS_SUPPORT_PARALLEL_H

#include <string.h>

#include "tests/support/pools.h"

// Calls `check` with pools of 1 to 64 workers.
static inline void for_pools_of_many_sizes(void (*check)(filch_pool *pool)) {
  static const unsigned sizes[] = {1, 2, 3, 7, 16, 64};
  for (size_t i = 0; i < LENGTH(sizes); i++) {
    filch_pool *pool = pool_of(sizes[i]);
    check(pool);
    CHECK_OK(filch_pool_destroy(pool));
  }
}

static inline filch_group *group_on(filch_pool *pool) {
  filch_group *group = NULL;
  CHECK_OK(filch_group_create(pool, NULL, &group));
  return group;
}

static inline void finish_group(filch_group *group) {
  CHECK_OK(filch_group_wait(group, NULL));
  CHECK_OK(filch_group_destroy(group));
}

static inline int count_task(void *counter) {
  atomic_fetch_add((atomic_uint *)counter, 1);
  return 0;
}

static inline int arrive_task(void *latch) {
  latch_arrive(latch);
  return 0;
}

static inline int meet_task(void *latch) {
  latch_meet(latch);
  return 0;
}

static inline void meet_in_each_iteration(size_t begin, size_t end, void *latch) {
  for (; begin < end; begin++) latch_meet(latch);
}

// Keeps one worker away from the pool's work until `release` opens.
struct hold {
  struct latch started, release;
};

static inline void be_held(void *hold) {
  latch_arrive(&((struct hold *)hold)->started);
  latch_wait(&((struct hold *)hold)->release);
}

static inline void hold_worker(filch_pool *pool, struct hold *hold) {
  *hold = (struct hold){{1}, {1}};
  CHECK_OK(filch_spawn(pool, be_held, hold));
  latch_wait(&hold->started);
}

#define CHECK_ERROR_NAMES(text) CHECK(strstr(filch_last_error(), text))
#define CHECK_INVALID(call, text) (CHECK((call) == FILCH_INVALID), CHECK_ERROR_NAMES(text))

#endif
