// One owner's timers do not hold up another's. On the virtual clock, which expires them in turn.
#include <criterion/criterion.h>
#include <sys/mman.h>

#include "tests/support/futures.h"
#include "tests/support/virtual_clock.h"

enum { CROWD = 20000 };

static filch_executor *crowded, *quiet;

static void set_up(void) {
  stop_clock();
  crowded = executor_from(filch_preset_scheduled(1));
  quiet = executor_from(filch_preset_scheduled(1));
}

static void tear_down(void) {
  release_all_probes();
  CHECK_OK(filch_executor_shutdown_now(crowded, NULL, NULL));
  CHECK_OK(filch_executor_destroy(crowded));
  finish_probes(quiet);
}

TestSuite(timer_isolation, .init = set_up, .fini = tear_down);

static int succeed(void *unused, void **result) {
  (void)unused, (void)result;
  return 0;
}

static void schedule_crowd(int64_t delay, int64_t spacing) {
  filch_callable callable = {.fn = succeed};
  for (int i = 0; i < CROWD; i++) {
    CHECK_OK(filch_schedule(crowded, &callable, delay + i * spacing, NULL));
  }
}

static void schedule_probe(int id, int64_t delay) {
  filch_callable callable = probe_callable(id);
  CHECK_OK(filch_schedule(quiet, &callable, delay, &probes[id].future));
}

static void arm(struct filch_timer *timer, int64_t delay, void (*expire)(struct filch_timer *)) {
  *timer = (struct filch_timer){.deadline = filch_now() + delay, .expire = expire};
  CHECK(filch_timer_arm(timer, NULL));
}

static uint64_t crowd_submitted;

static void look_at_executors(struct filch_timer *unused) {
  (void)unused;
  crowd_submitted = counters_of(crowded).submitted;
  CHECK(counters_of(quiet).submitted == 1);
}

static void check_quiet_task_overtakes(int64_t spacing) {
  struct filch_timer look;
  occupy_worker(crowded, 'A');
  schedule_crowd(SECOND, spacing);
  schedule_probe('B', 2 * SECOND);
  arm(&look, 3 * SECOND, look_at_executors);
  advance_ms(3000);
  cr_assert_lt(crowd_submitted, 100);
  cr_assert_eq(counters_of(crowded).submitted, CROWD + 1);
}

Test(timer_isolation, a_task_does_not_wait_for_a_crowd_with_one_deadline) {
  check_quiet_task_overtakes(0);
}

Test(timer_isolation, a_task_does_not_wait_for_a_crowd_that_the_clock_is_behind_with) {
  check_quiet_task_overtakes(MICROSECOND);
}

static struct pending slow[CROWD], quick;

static void look_at_timeouts(struct filch_timer *unused) {
  (void)unused;
  CHECK(!is_pending(quick.future) && is_pending(slow[100].future));
}

Test(timer_isolation, a_short_timeout_does_not_wait_for_a_crowd_of_long_ones) {
  for (int i = 0; i < CROWD; i++) {
    slow[i] = pending_create();
    CHECK_OK(filch_future_timeout(slow[i].future, 30 * SECOND));
  }
  advance_ms(29999);
  quick = pending_create();
  CHECK_OK(filch_future_timeout(quick.future, 2 * MILLISECOND));
  struct filch_timer look;
  arm(&look, 3 * MILLISECOND, look_at_timeouts);
  advance_ms(3);
  pending_release(quick);
  for (int i = 0; i < CROWD; i++) {
    CHECK(status_of(slow[i].future) == FILCH_EXPIRED);
    pending_release(slow[i]);
  }
}

Test(timer_isolation, a_few_timers_expire_by_deadline_across_owners) {
  schedule_probe('A', MILLISECOND);
  schedule_probe('B', 3 * MILLISECOND);
  CHECK_OK(filch_future_timeout(probes['B'].future, 2 * MILLISECOND));
  advance_ms(10);
  cr_assert_eq(status_of(probes['B'].future), FILCH_EXPIRED);
  cr_assert_eq(counters_of(quiet).submitted, 1);
}

static void never_expires(struct filch_timer *timer) { CHECK(!timer); }

Test(timer_isolation, a_shutdown_touches_no_timer_but_its_own) {
  struct filch_timer *foreign =
      mmap(NULL, sizeof *foreign, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cr_assert_neq(foreign, MAP_FAILED);
  arm(foreign, 1000 * HOUR, never_expires);
  schedule_crowd(HOUR, MILLISECOND);
  cr_assert_eq(mprotect(foreign, sizeof *foreign, PROT_NONE), 0);
  CHECK_OK(filch_executor_shutdown_now(crowded, NULL, NULL));
  cr_assert_eq(mprotect(foreign, sizeof *foreign, PROT_READ | PROT_WRITE), 0);
  cr_assert_eq(counters_of(crowded).scheduled, 0);
  cr_assert(filch_timer_disarm(foreign));
  munmap(foreign, sizeof *foreign);
}
