// Autoscaling and alarms, on the virtual clock. Every interval is the default one second.
#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/faults.h"
#include "tests/support/random.h"
#include "tests/support/snapshots.h"
#include "tests/support/threads.h"
#include "tests/support/virtual_clock.h"

#define LOOKS 8

TestSuite(autoscale, .init = stop_clock);
TestSuite(alarms, .init = stop_clock);

static filch_executor *executor;

// A monitor's timer is armed again only once it has acted.
static void pass_looks(int looks) {
  size_t monitors = armed_timers();
  for (int i = 0; i < looks; i++) {
    advance_ms(1000 / LOOKS);
    AWAIT(armed_timers() == monitors);
  }
}

static void pass_seconds(int seconds) { pass_looks(seconds * LOOKS); }

// The load: so many tasks that block until they are told to end.
static struct latch holds[128];
static unsigned oldest, newest;

static bool has_settled(void) {
  filch_metrics metrics = metrics_of(executor);
  filch_executor_counters counters = counters_of(executor);
  return counters.completed == oldest && counters.active_threads == metrics.busy_threads &&
         counters.active_threads + counters.queued == newest - oldest &&
         counters.active_threads + counters.idle_threads == counters.threads &&
         (counters.queued == 0 || counters.idle_threads == 0);
}

static void set_load(unsigned tasks) {
  AWAIT(has_settled());
  while (newest - oldest != tasks) {
    if (newest - oldest > tasks) {
      latch_arrive(&holds[oldest++]);
    } else {
      CHECK(newest < LENGTH(holds));
      holds[newest].count = 1;
      CHECK_OK(filch_execute(executor, latch_wait, &holds[newest++]));
    }
    AWAIT(has_settled());
  }
}

static void hold_load(unsigned tasks, int seconds) {
  for (int i = 0; i < seconds; i++) {
    set_load(tasks);
    pass_seconds(1);
  }
}

static void reject(int tasks) {
  while (tasks-- > 0) CHECK(filch_execute(executor, do_nothing, NULL) == FILCH_REJECTED);
}

static void finish(void) {
  set_load(0);
  CHECK_OK(filch_executor_destroy(executor));
  CHECK(armed_timers() == 0);
}

static filch_autoscale_config scaling(unsigned step, unsigned ceiling) {
  filch_autoscale_config config = FILCH_AUTOSCALE_CONFIG_INIT;
  config.step = step;
  config.ceiling = ceiling;
  config.calm_ns = 10 * SECOND;
  return config;
}

static void start_scaled(filch_executor_config sizes, filch_autoscale_config config) {
  executor = executor_from(sizes);
  CHECK_OK(filch_executor_set_autoscale(executor, &config));
}

static bool has_sizes(unsigned core, unsigned most) {
  filch_executor_config config = config_in_force(executor);
  return config.core_threads == core && config.max_threads == most;
}

Test(autoscale, without_opting_in_nothing_is_on_the_clock) {
  executor = executor_sized(2, 2, FILCH_UNBOUNDED);
  set_load(5);
  cr_assert(armed_timers() == 0 && thread_count("filch-clock") == 0);
  finish();
}

Test(autoscale, it_grows_a_step_an_interval_to_the_ceiling_and_returns_after_the_calm) {
  start_scaled(config_sized(2, 4, FILCH_UNBOUNDED), scaling(3, 9));
  set_load(20);
  pass_looks(LOOKS - 1);
  cr_assert(has_sizes(2, 4));
  pass_looks(1);
  cr_assert(has_sizes(5, 7));
  AWAIT(counters_of(executor).active_threads == 5);
  hold_load(20, 1);
  cr_assert(has_sizes(8, 9));
  hold_load(20, 30);
  cr_assert(has_sizes(9, 9) && counters_of(executor).largest_threads == 9);

  hold_load(1, 9);
  cr_assert(has_sizes(9, 9));
  hold_load(1, 1);
  cr_assert(has_sizes(2, 4));
  AWAIT(counters_of(executor).threads == 4);
  finish();
}

Test(autoscale, it_grows_at_the_threshold_and_not_below_it_or_for_a_spike) {
  start_scaled(config_sized(10, 10, FILCH_UNBOUNDED), scaling(1, 20));
  hold_load(7, 5);
  set_load(15);
  pass_looks(2);
  set_load(7);
  pass_looks(LOOKS - 2);
  cr_assert(has_sizes(10, 10));
  hold_load(8, 5);
  cr_assert(has_sizes(11, 11));
  finish();
}

Test(autoscale, a_load_that_the_starting_sizes_could_not_hold_never_makes_it_flap) {
  start_scaled(config_sized(4, 50, FILCH_UNBOUNDED), scaling(20, 100));
  hold_load(4, 1);
  for (int second = 0; second < 60; second++) {
    hold_load(second % 10 == 9 ? 4 : 1, 1);  // never calm for quite long enough
    cr_assert(has_sizes(24, 70));
  }
  hold_load(3, 60);
  cr_assert(has_sizes(24, 70));
  finish();
}

Test(autoscale, without_a_queue_it_measures_against_the_maximum) {
  start_scaled(config_sized(0, 5, 0), scaling(2, 10));
  hold_load(3, 3);
  cr_assert(has_sizes(0, 5));
  hold_load(5, 3);
  cr_assert(has_sizes(2, 7));
  hold_load(0, 9);
  set_load(7);
  reject(1);  // between two looks, so only the count shows it
  hold_load(0, 10);
  cr_assert(has_sizes(2, 7));
  hold_load(0, 1);
  cr_assert(has_sizes(0, 5));
  finish();
}

Test(autoscale, only_a_size_that_the_user_changes_becomes_the_starting_one) {
  start_scaled(config_sized(2, 4, FILCH_UNBOUNDED), scaling(2, 20));
  hold_load(2, 1);
  CHECK_OK(filch_executor_apply_settings(executor, "policy=wait"));
  hold_load(0, 10);
  cr_assert(has_sizes(2, 4));
  hold_load(2, 1);
  CHECK_OK(filch_executor_apply_settings(executor, "core=5"));
  hold_load(0, 10);
  cr_assert(has_sizes(5, 5));
  cr_assert_eq(config_in_force(executor).policy, FILCH_POLICY_WAIT);
  finish();
}

Test(autoscale, changing_it_keeps_the_sizes_and_turning_it_off_restores_them) {
  start_scaled(config_sized(1, 1, FILCH_UNBOUNDED), scaling(1, 20));
  hold_load(9, 1);
  filch_autoscale_config faster = scaling(4, 20);
  CHECK_OK(filch_executor_set_autoscale(executor, &faster));
  cr_assert(has_sizes(2, 2) && armed_timers() == 1);
  hold_load(9, 1);
  cr_assert(has_sizes(6, 6));
  CHECK_OK(filch_executor_set_autoscale(executor, NULL));
  cr_assert(has_sizes(1, 1) && armed_timers() == 0);
  finish();
}

Test(autoscale, it_ends_with_shutdown) {
  filch_autoscale_config config = scaling(1, 20);
  start_scaled(config_sized(1, 1, FILCH_UNBOUNDED), config);
  set_load(3);
  CHECK_OK(filch_executor_shutdown(executor));
  advance_ms(1000);
  cr_assert(has_sizes(1, 1) && armed_timers() == 0);
  cr_assert_eq(filch_executor_set_autoscale(executor, &config), FILCH_SHUT_DOWN);
  finish();
}

#define CHECK_REFUSES(set, good, field, value)          \
  do {                                                  \
    __typeof__(good) bad = (good);                      \
    bad.field = (value);                                \
    CHECK(is_invalid_for(set(executor, &bad), #field)); \
  } while (0)

Test(autoscale, a_bad_config_is_named) {
  executor = executor_sized(2, 4, 0);
  filch_autoscale_config good = scaling(1, 4);
  CHECK_REFUSES(filch_executor_set_autoscale, good, size, 1);
  CHECK_REFUSES(filch_executor_set_autoscale, good, ceiling, 3);
  CHECK_REFUSES(filch_executor_set_autoscale, good, ceiling, FILCH_MAX_WORKERS + 1);
  CHECK_REFUSES(filch_executor_set_autoscale, good, step, 0);
  CHECK_REFUSES(filch_executor_set_autoscale, good, busy_percent, 101);
  CHECK_REFUSES(filch_executor_set_autoscale, good, calm_percent, 80);
  CHECK_REFUSES(filch_executor_set_autoscale, good, interval_ns, 1000);
  CHECK_REFUSES(filch_executor_set_autoscale, good, calm_ns, -1);
  cr_assert(is_invalid_for(filch_executor_set_autoscale(NULL, &good), "common executor"));
  cr_assert_eq(armed_timers(), 0);
  finish();
}

// Alarms.

static filch_alarm heard[64];
static atomic_uint heard_count;

static void record(void *user, const filch_alarm *alarm) {
  CHECK(user == heard && alarm->executor == executor);
  CHECK(strncmp(own_thread_name(), "filch-time", 10) == 0);
  heard[heard_count] = *alarm;
  heard_count++;
}

static filch_alarm_config limits(unsigned percent, size_t depth, uint64_t rejections) {
  filch_alarm_config config = FILCH_ALARM_CONFIG_INIT;
  config.notify = record;
  config.user = heard;
  config.utilisation_percent = percent;
  config.queue_depth = depth;
  config.rejections = rejections;
  config.quiet_ns = 10 * SECOND;
  return config;
}

static void start_alarmed(filch_executor_config sizes, filch_alarm_config config) {
  executor = executor_from(sizes);
  CHECK_OK(filch_executor_set_alarms(executor, &config));
}

static bool was_last(unsigned count, filch_alarm_kind kind, uint64_t value, uint64_t intervals) {
  const filch_alarm *alarm = &heard[count - 1];
  return heard_count == count && alarm->kind == kind && alarm->value == value &&
         alarm->intervals == intervals;
}

Test(alarms, each_kind_sounds_at_its_limit_whatever_the_others_have_done) {
  start_alarmed(config_sized(4, 4, 3), limits(75, 2, 3));
  hold_load(2, 2);
  cr_assert_eq(heard_count, 0);
  hold_load(3, 1);
  cr_assert(was_last(1, FILCH_ALARM_UTILISATION, 75, 1) && heard[0].limit == 75);
  hold_load(5, 1);
  cr_assert_eq(heard_count, 1);
  set_load(7);
  pass_looks(1);
  reject(2);
  set_load(4);
  pass_looks(LOOKS - 1);
  cr_assert(was_last(2, FILCH_ALARM_QUEUE_DEPTH, 3, 1));
  set_load(7);
  reject(3);
  pass_seconds(1);
  cr_assert(was_last(3, FILCH_ALARM_REJECTIONS, 3, 1));
  finish();
}

Test(alarms, they_keep_quiet_in_between_and_then_tell_what_was_missed) {
  start_alarmed(config_sized(1, 1, 0), limits(0, 0, 1));
  set_load(1);
  for (int second = 0; second < 10; second++) {
    reject(second < 6 ? 100 : 0);
    pass_seconds(1);
    cr_assert(was_last(1, FILCH_ALARM_REJECTIONS, 100, 1));
  }
  pass_seconds(1);
  cr_assert(was_last(2, FILCH_ALARM_REJECTIONS, 500, 5));
  pass_seconds(60);
  cr_assert_eq(heard_count, 2);
  finish();
}

Test(alarms, rejections_from_before_they_were_set_do_not_count) {
  executor = executor_sized(1, 1, 0);
  set_load(1);
  reject(5);
  filch_alarm_config config = limits(0, 0, 1);
  CHECK_OK(filch_executor_set_alarms(executor, &config));
  pass_seconds(2);
  cr_assert_eq(heard_count, 0);
  finish();
}

Test(alarms, the_common_executor_can_have_them) {
  filch_alarm_config config = limits(100, 0, 0);
  CHECK_OK(filch_pool_set_spares(NULL, 0, false));
  CHECK_OK(filch_executor_set_alarms(NULL, &config));
  hold_load(filch_pool_workers(NULL), 1);
  cr_assert(was_last(1, FILCH_ALARM_UTILISATION, 100, 1));
  CHECK_OK(filch_executor_set_alarms(NULL, NULL));
  cr_assert_eq(armed_timers(), 0);
  set_load(0);
}

// Returns with the first alarm on its way to `notify`.
static void sound(void (*notify)(void *, const filch_alarm *)) {
  filch_alarm_config config = limits(1, 1, 0);
  config.notify = notify;
  start_alarmed(config_sized(1, 1, 1), config);
  set_load(2);
  pass_looks(LOOKS - 1);
  advance_ms(1000 / LOOKS);
}

static void take_charge(void *user, const filch_alarm *alarm) {
  CHECK(filch_executor_destroy(alarm->executor) == FILCH_WOULD_DEADLOCK);
  CHECK_OK(filch_executor_apply_settings(alarm->executor, "core=2, max=2"));
  CHECK_OK(filch_executor_set_alarms(alarm->executor, NULL));
  record(user, alarm);
}

Test(alarms, a_callback_may_reconfigure_and_turn_them_off) {
  sound(take_charge);
  AWAIT(heard_count > 0);
  await_asleep("filch-time");
  cr_assert(has_sizes(2, 2) && heard_count == 1 && armed_timers() == 0);
  finish();
}

static struct latch entered = {1}, may_return = {1};

static void dawdle(void *user, const filch_alarm *alarm) {
  latch_arrive(&entered);
  latch_wait(&may_return);
  record(user, alarm);
}

static void destroy_and_check(void *unused, unsigned index) {
  (void)unused, (void)index;
  CHECK_OK(filch_executor_destroy(executor));
  CHECK(heard_count == 1);
}

Test(alarms, a_slow_callback_holds_up_destruction_but_not_autoscaling) {
  sound(dawdle);
  latch_wait(&entered);
  filch_autoscale_config config = scaling(1, 2);
  CHECK_OK(filch_executor_set_autoscale(executor, &config));
  pass_seconds(1);
  cr_assert(has_sizes(2, 2));
  set_load(0);
  struct team *destroyer = team_start(1, destroy_and_check, NULL);
  AWAIT(thread_count(WORKER_NAME) == 0);
  await_asleep("team");
  latch_arrive(&may_return);
  team_join(destroyer);
}

Test(alarms, one_that_finds_no_thread_comes_later) {
  start_alarmed(config_sized(1, 1, 0), limits(100, 0, 0));
  set_load(1);
  fault_after(THREADS, 0);
  pass_seconds(2);
  cr_assert(fault_clear(THREADS) > 0 && heard_count == 0);
  pass_looks(1);
  cr_assert(was_last(1, FILCH_ALARM_UTILISATION, 100, 1));
  finish();
}

Test(alarms, a_bad_config_is_named) {
  executor = executor_sized(1, 1, 0);
  filch_alarm_config good = limits(50, 0, 0);
  CHECK_REFUSES(filch_executor_set_alarms, good, size, 1);
  CHECK_REFUSES(filch_executor_set_alarms, good, notify, NULL);
  CHECK_REFUSES(filch_executor_set_alarms, good, utilisation_percent, 101);
  CHECK_REFUSES(filch_executor_set_alarms, good, utilisation_percent, 0);
  CHECK_REFUSES(filch_executor_set_alarms, good, interval_ns, 0);
  CHECK_REFUSES(filch_executor_set_alarms, good, quiet_ns, -1);
  finish();
}

static void keep_ticking(void *done, unsigned index) {
  (void)index;
  while (!latch_is_open(done)) advance_ms(1000 / LOOKS);
}

static void count_call(void *calls, const filch_alarm *alarm) {
  (void)alarm;
  ++*(atomic_int *)calls;
}

Test(alarms, no_callback_outlives_its_replacement_or_its_executor) {
  struct latch done = {1};
  struct team *clock = team_start(1, keep_ticking, &done);
  for (unsigned round = 0; round < scaled(50); round++) {
    atomic_int calls[2] = {0};
    filch_alarm_config config = limits(1, 0, 0);
    config.notify = count_call;
    config.quiet_ns = 0;
    start_scaled(config_sized(1, 1, 1), scaling(1, 2));
    struct latch hold = {1};
    CHECK_OK(filch_execute(executor, latch_wait, &hold));
    config.user = &calls[0];
    CHECK_OK(filch_executor_set_alarms(executor, &config));
    AWAIT(calls[0] > 0);
    config.user = &calls[1];
    CHECK_OK(filch_executor_set_alarms(executor, &config));
    int at_replacement = calls[0];
    AWAIT(calls[1] > 0);
    latch_arrive(&hold);
    CHECK_OK(filch_executor_destroy(executor));
    CHECK(calls[0] == at_replacement);
  }
  latch_arrive(&done);
  team_join(clock);
  cr_assert_eq(armed_timers(), 0);
}
