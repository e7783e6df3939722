// How the common pool is sized, and that it works at its smallest. Each test is a fresh process.
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/pools.h"
#include "tests/support/tally.h"
#include "tests/support/threads.h"

#define COMMON "filch-com"

static void clear_setting(void) { unsetenv("FILCH_PARALLELISM"); }

TestSuite(common_pool, .init = clear_setting);

static unsigned default_workers(void) { return filch_cpu_count() > 1 ? filch_cpu_count() - 1 : 1; }

static void check_size(unsigned workers, const char *explanation) {
  cr_assert_eq(filch_pool_workers(filch_common_pool()), workers);
  AWAIT(thread_count(COMMON) == workers);
  const char *sizing = filch_common_pool_sizing();
  cr_assert_not_null(strstr(sizing, explanation), "it says: %s", sizing);
}

Test(common_pool, starts_on_first_use_with_one_worker_less_than_the_cpus) {
  cr_assert_eq(thread_count(COMMON), 0);
  cr_assert_eq(FILCH_RUN(NULL, fib, 20), serial_fib(20));
  AWAIT(thread_count(COMMON) > 0);
  check_size(default_workers(), "from a CPU count of");
  cr_assert_null(strstr(filch_common_pool_sizing(), "ignored"));
}

#define ACCEPTS(name, text, workers)               \
  Test(common_pool, accepts_##name) {              \
    setenv("FILCH_PARALLELISM", text, true);       \
    check_size(workers, "from FILCH_PARALLELISM"); \
  }

ACCEPTS(a_plain_number, "5", 5)
ACCEPTS(blanks_around_the_number, " \t3 ", 3)
ACCEPTS(a_line_ending, "4\r\n", 4)
ACCEPTS(a_plus_sign, "+6", 6)
ACCEPTS(leading_zeros_as_decimal, "010", 10)

#define IGNORES(name, text)                                                              \
  Test(common_pool, ignores_and_explains_##name) {                                       \
    setenv("FILCH_PARALLELISM", text, true);                                             \
    check_size(default_workers(), "\"" text "\" is not a whole number from 1 to 32767"); \
  }

IGNORES(an_empty_setting, "")
IGNORES(zero, "0")
IGNORES(a_negative_number, "-4")
IGNORES(a_fraction, "2.5")
IGNORES(a_word, "Auto")
IGNORES(a_unit, "4 cores")
IGNORES(a_list, "4,2")
IGNORES(a_format, "%s%n")
IGNORES(a_number_past_the_limit, "32768")
IGNORES(a_number_that_would_wrap_to_a_small_one, "4294967299")
IGNORES(a_number_too_large_to_parse, "99999999999999999999999")

Test(common_pool, explains_a_very_long_setting_in_full) {
  char text[4096] = {0};
  setenv("FILCH_PARALLELISM", memset(text, 'x', sizeof text - 1), true);
  check_size(default_workers(), "is not a whole number from 1 to 32767");
}

Test(common_pool, lets_the_setting_override_the_affinity) {
  confine_to_cpus(1);
  setenv("FILCH_PARALLELISM", "3", true);
  check_size(3, "from FILCH_PARALLELISM");
  check_threads_meet(NULL, 4);
}

static void spawn_arrival(void *latch, unsigned index) {
  (void)index;
  CHECK_OK(filch_spawn(NULL, latch_arrive, latch));
}

Test(common_pool, has_a_worker_on_one_cpu_for_a_task_whose_submitter_has_gone) {
  confine_to_cpus(1);
  cr_assert_eq(filch_cpu_count(), 1);
  struct latch ran = {1};
  team_join(team_start(1, spawn_arrival, &ran));
  latch_wait(&ran);
  check_size(1, "from a CPU count of 1");
}

Test(common_pool, uses_the_caller_as_its_second_thread_on_two_cpus) {
  confine_to_cpus(2);
  check_threads_meet(NULL, 2);
  enum { TASKS = 10000 };
  atomic_uint *tally = tally_create(TASKS);
  for (int i = 0; i < TASKS; i++) CHECK_OK(filch_spawn(NULL, tally_mark, &tally[i]));
  run_on_worker(NULL, do_nothing, NULL);
  tally_finish(tally, TASKS);
  check_size(1, "workers: 1");
}

static void start_at_once(void *start, unsigned index) {
  (void)index;
  latch_meet(start);
  CHECK(FILCH_RUN(NULL, fib, 15) == serial_fib(15));
}

Test(common_pool, starts_once_when_many_threads_come_first) {
  struct latch start = {8};
  team_join(team_start(8, start_at_once, &start));
  check_size(default_workers(), "workers:");
}

Test(common_pool, cannot_be_destroyed) {
  cr_assert_eq(filch_pool_destroy(filch_common_pool()), FILCH_INVALID);
  cr_assert_str_eq(filch_last_error(), "the common pool cannot be destroyed");
  check_threads_meet(NULL, 2);
}

static void never_return(void *started) {
  latch_arrive(started);
  sleep_for(HANG_TIME);
  check_fail(__FILE__, __LINE__, "the process waited for a task of the common pool");
}

Test(common_pool, does_not_delay_exit) {
  static struct latch started = {1};
  CHECK_OK(filch_spawn(NULL, never_return, &started));
  latch_wait(&started);
}
