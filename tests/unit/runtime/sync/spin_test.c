// A thread spins only where that has lately paid. These tests feed it a history, and time nothing.
#include "runtime/sync/spin.h"

#include <criterion/criterion.h>
#include <sys/resource.h>

static struct filch_spin_history history;

// One wait, which a spin would or would not have ended. Returns whether it spun.
static bool wait_once(bool would_pay, bool is_lull) {
  struct filch_spin spin = filch_spin_begin(&history, FILCH_SPIN_TIME);
  bool spins = filch_spin_again(&spin);
  if (!filch_spin_end(&spin, spins && would_pay)) {
    filch_spin_note_sleep(&history, is_lull ? 0 : FILCH_FOREVER);
  }
  return spins;
}

static int count_spins(int waits, bool would_pay, bool is_lull) {
  int spins = 0;
  while (waits-- > 0) spins += wait_once(would_pay, is_lull);
  return spins;
}

Test(spin, work_that_comes_after_lulls_is_never_spun_for) {
  cr_assert_eq(count_spins(100, false, true), 0);
}

Test(spin, one_short_sleep_starts_it_and_one_lull_does_not_stop_it) {
  cr_assert_eq(count_spins(100, true, false), 99);
  cr_assert(wait_once(false, true));
  cr_assert_eq(count_spins(100, true, false), 100);
  cr_assert_leq(count_spins(100, false, true), 4);
}

Test(spin, a_steady_beat_that_is_just_too_slow_is_seldom_spun_for) {
  cr_assert_lt(count_spins(10000, false, false), 50);
}

Test(spin, it_comes_back_when_the_load_changes) {
  count_spins(10000, false, false);
  cr_assert_geq(count_spins(1000, true, false), 1000 - 256);
}

static long sleeps_so_far(void) {
  struct rusage usage;
  cr_assert_eq(getrusage(RUSAGE_THREAD, &usage), 0);
  return usage.ru_nvcsw;  // a yield is not among these
}

Test(spin, a_long_wait_for_a_lock_sleeps_so_that_a_holder_of_lower_priority_can_run) {
  long before = sleeps_so_far();
  for (unsigned tries = 0; tries < 1000;) filch_back_off(&tries);
  cr_assert_gt(sleeps_so_far() - before, 100);
}
