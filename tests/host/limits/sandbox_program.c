// The promises hold where a seccomp filter refuses membarrier, from the start or from any moment.
#include <errno.h>
#include <linux/membarrier.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/support/heap.h"
#include "tests/support/pools.h"

static bool is_refused(void) { return syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0) < 0; }

// On every thread of this process.
static void refuse(int call) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  CHECK(filter && seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0);
  CHECK(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 0) == 0 && seccomp_load(filter) == 0);
  seccomp_release(filter);
}

static void refuse_membarrier(void) {
  refuse(SCMP_SYS(membarrier));
  CHECK(is_refused());
}

// The gaps straddle the change from spinning to sleeping.
static void check_wake_ups(filch_pool *pool) {
  for (unsigned round = 0; round < rounds(200); round++) {
    check_threads_meet(pool, 4);
    spin_for(round % 200 * MICROSECOND);
    run_on_worker(pool, do_nothing, NULL);
  }
}

static void check_growing_and_shrinking(filch_pool *pool) {
  long before = heap_in_use();
  CHECK(FILCH_RUN(pool, fib, 24) == serial_fib(24));
  CHECK(FILCH_RUN(pool, wide_sum, 50000) == 25000L * 49999);
  AWAIT(heap_in_use() < before + MIB);
}

static void expect_workers_to_rest(void *unused) {
  (void)unused;
  await_asleep(WORKER_NAME);
}

static void check_promises(filch_pool *pool) {
  check_wake_ups(pool);
  check_growing_and_shrinking(pool);
  filch_join(pool, expect_workers_to_rest, NULL, do_nothing, NULL);
  expect_workers_to_rest(NULL);
  CHECK_OK(filch_pool_destroy(pool));
  AWAIT(thread_count("filch") == 0);
}

SCENARIO(membarrier_is_refused_before_the_library_loads) {
  if (!is_refused()) {
    refuse_membarrier();
    CHECK(execl("/proc/self/exe", "sandboxed", __func__, (char *)NULL) == 0);
  }
  check_promises(pool_of(3));
}

SCENARIO(membarrier_is_refused_before_the_first_pool) {
  refuse_membarrier();
  check_promises(pool_of(3));
}

SCENARIO(membarrier_is_refused_once_a_pool_has_been_at_work) {
  filch_pool *pool = pool_of(3);
  check_threads_meet(pool, 4);
  refuse_membarrier();
  check_promises(pool);
}

static struct latch workers_are_held = {4}, workers_may_go = {1}, meeting = {4};
static void (*owner_waits)(void *meeting);

static void hold_worker(void *unused) {
  (void)unused;
  latch_arrive(&workers_are_held);
  latch_wait(&workers_may_go);
}

static void meet_without_sleeping(void *latch) {
  latch_arrive(latch);
  for (int64_t end = now_ns() + HANG_TIME; !latch_is_open(latch);) CHECK(now_ns() < end);
}

FILCH_TASK(void, fork_then_refuse, (int, forks)) {
  if (forks == 0) {
    refuse_membarrier();
    latch_arrive(&workers_may_go);
    owner_waits(&meeting);
    return;
  }
  FILCH_FORK(other, meet_in_a_row, &meeting, 1);
  FILCH_CALL(fork_then_refuse, forks - 1);
  FILCH_JOIN(other);
}

// No worker asks for the forks until their owner has stopped answering, so two stay latent.
static void check_rescue(void (*wait)(void *)) {
  filch_pool *pool = pool_of(3);
  for (int i = 0; i < 3; i++) CHECK_OK(filch_spawn(pool, hold_worker, NULL));
  latch_meet(&workers_are_held);
  owner_waits = wait;
  FILCH_RUN(pool, fork_then_refuse, 3);
  check_promises(pool);
}

SCENARIO(forks_made_before_the_refusal_are_rescued_from_a_blocked_owner) {
  check_rescue(latch_meet);
}

SCENARIO(forks_made_before_the_refusal_are_rescued_from_a_computing_owner) {
  check_rescue(meet_without_sleeping);
}

SCENARIO(forks_are_rescued_where_setting_an_affinity_is_refused_too) {
  refuse(SCMP_SYS(sched_setaffinity));
  check_rescue(meet_without_sleeping);
}

static int64_t refusal_delay;
static struct latch refused = {1};

static void refuse_later(void *unused, unsigned index) {
  (void)unused, (void)index;
  sleep_for(refusal_delay);
  refuse_membarrier();
  latch_arrive(&refused);
}

// Each round rescues forks and retires memory.
static void work_through_the_refusal(void) {
  filch_pool *pool = pool_of(3);
  struct team *refuser = team_start(1, refuse_later, NULL);
  for (int rounds_left = 3; rounds_left > 0; rounds_left -= latch_is_open(&refused)) {
    filch_pool *brief = pool_of(1);
    CHECK(FILCH_RUN(brief, deep_sum, 1000) == 500L * 1001);
    CHECK_OK(filch_pool_destroy(brief));
    CHECK(FILCH_RUN(pool, fib, 18) == 2584);
    check_threads_meet(pool, 4);
  }
  team_join(refuser);
  CHECK_OK(filch_pool_destroy(pool));
}

SCENARIO(membarrier_is_refused_at_any_moment_under_load) {
  for (unsigned round = 0; round < rounds(20); round++) {
    refusal_delay = (int64_t)round * 773 % 15000 * MICROSECOND;
    CHECK(in_child(work_through_the_refusal) == 0);
  }
}
