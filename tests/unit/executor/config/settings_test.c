// The text form of an executor's settings.
#include <criterion/criterion.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/futures.h"
#include "tests/support/random.h"

#define EXAMPLE "core=10, max=20, queue=30, keep-alive=60s, policy=caller-runs"

static const filch_executor_config defaults = FILCH_EXECUTOR_CONFIG_INIT;

static filch_executor_config parsed(const char *text) {
  filch_executor_config config = defaults;
  cr_assert_eq(filch_executor_config_parse(text, &config), FILCH_OK, "%s: %s", text,
               filch_last_error());
  return config;
}

static bool are_equal(filch_executor_config a, filch_executor_config b) {
  return a.core_threads == b.core_threads && a.max_threads == b.max_threads &&
         a.queue_capacity == b.queue_capacity && a.keep_alive_ns == b.keep_alive_ns &&
         a.policy == b.policy && a.wait_timeout_ns == b.wait_timeout_ns &&
         a.core_threads_time_out == b.core_threads_time_out &&
         a.grow_before_queueing == b.grow_before_queueing &&
         a.cancel_delayed_on_shutdown == b.cancel_delayed_on_shutdown &&
         a.keep_periodic_on_shutdown == b.keep_periodic_on_shutdown &&
         a.stall_watch == b.stall_watch && a.max_spares == b.max_spares;
}

#define CHECK_SETS(text, field, value)         \
  do {                                         \
    filch_executor_config expected = defaults; \
    expected.field = (value);                  \
    CHECK(are_equal(parsed(text), expected));  \
  } while (0)

Test(settings, each_key_sets_its_field_and_no_other) {
  CHECK_SETS("core=0", core_threads, 0);
  CHECK_SETS("max=32767", max_threads, FILCH_MAX_WORKERS);
  CHECK_SETS("queue=0", queue_capacity, 0);
  CHECK_SETS("keep-alive=5ms", keep_alive_ns, 5 * MILLISECOND);
  CHECK_SETS("policy=discard-oldest", policy, FILCH_POLICY_DISCARD_OLDEST);
  CHECK_SETS("wait-timeout=0s", wait_timeout_ns, 0);
  CHECK_SETS("core-timeout=on", core_threads_time_out, true);
  CHECK_SETS("grow-first=true", grow_before_queueing, true);
  CHECK_SETS("cancel-delayed=yes", cancel_delayed_on_shutdown, true);
  CHECK_SETS("keep-periodic=1", keep_periodic_on_shutdown, true);
  CHECK_SETS("stall-watch=on", stall_watch, true);
  CHECK_SETS("spares=7", max_spares, 7);
  cr_assert(are_equal(parsed(" ,\n"), defaults));
}

Test(settings, durations_are_exact) {
  CHECK_SETS("keep-alive=2h", keep_alive_ns, 2 * HOUR);
  CHECK_SETS("keep-alive=1.5min", keep_alive_ns, 90 * SECOND);
  CHECK_SETS("keep-alive=.25s", keep_alive_ns, 250 * MILLISECOND);
  CHECK_SETS("keep-alive=3us", keep_alive_ns, 3 * MICROSECOND);
  CHECK_SETS("keep-alive=1.000000001000000000000000s", keep_alive_ns, SECOND + 1);
  CHECK_SETS("keep-alive=9223372036854775806ns", keep_alive_ns, INT64_MAX - 1);
  CHECK_SETS("keep-alive=forever", keep_alive_ns, FILCH_FOREVER);
}

Test(settings, the_way_it_is_typed_or_saved_makes_no_difference) {
  static const char *const texts[] = {
      "core=10,max=20,queue=30,keep-alive=60s,policy=caller-runs,",
      "CORE = 10 ; Max = 20 ; Queue = 30 ; Keep-Alive = 60 S ; POLICY = CALLER_RUNS ;",
      "core=10 max=20\tqueue = 30 keep_alive=1 min policy=CallerRuns",
      "\xef\xbb\xbf\r\ncore=10\r\nmax=20\r\n\r\nqueue=30\r\nkeep alive=60s\rpolicy=caller runs\r\n",
      "policy=\n  caller-runs,\nkeepAlive\n=60000ms,\nqueue=030,\nmax=20,\ncore=10\n",
      "# a, b=c\r\ncore=10 # max=1\nmax=20#\n#queue=1\rqueue=30; policy=caller-runs # at the end",
  };
  filch_executor_config expected = defaults;
  expected.core_threads = 10;
  expected.max_threads = 20;
  expected.queue_capacity = 30;
  expected.policy = FILCH_POLICY_CALLER_RUNS;
  cr_assert(are_equal(parsed(EXAMPLE), expected));
  for (size_t i = 0; i < LENGTH(texts); i++) cr_assert(are_equal(parsed(texts[i]), expected));
}

Test(settings, a_line_that_starts_with_a_semicolon_is_a_comment) {
  CHECK_SETS(";max=9\ncore=4", core_threads, 4);
  CHECK_SETS("\xef\xbb\xbf; max=9, queue=1\r\ncore=4\r\n", core_threads, 4);
  CHECK_SETS("core=4\n \t; max=9; queue=1\n;;; the end", core_threads, 4);
  CHECK_SETS("core=4;\r;core=5\r;", core_threads, 4);
  CHECK_SETS("# a\n; b\ncore=4 ; # max=9", core_threads, 4);
  CHECK_SETS(",;core=4", core_threads, 4);
  cr_assert(are_equal(parsed("; core=4"), defaults));
}

Test(settings, a_fault_is_named_and_nothing_is_applied) {
  static const char *const faults[][2] = {
      {"cores=4", "unknown key \"cores\""},
      {"=4", "unknown key \"\""},
      {"core", "\"core\" is not of the form key=value"},
      {"core=1, CORE=1", "core is set twice"},
      {"keep-alive=1s, keep_alive=2s", "keep-alive is set twice"},
      {"keep-alive=60", "keep-alive is \"60\", which has no unit"},
      {"keep-alive=1,5s", "keep-alive is \"1\", which has no unit"},
      {"keep-alive=5m", "keep-alive is \"5m\", but must be a number with ns,"},
      {"keep-alive=-1s", "keep-alive is \"-1s\""},
      {"keep-alive=.s", "keep-alive is \".s\""},
      {"keep-alive=0.5ns", "not a whole number of nanoseconds"},
      {"keep-alive=9223372036854775808ns", "above the limit of 9223372036854775807ns"},
      {"wait-timeout=5124096h", "wait-timeout is \"5124096h\", above the limit"},
      {"queue=18446744073709551616", "queue is \"18446744073709551616\", above the limit"},
      {"queue=1,000", "\"000\" is not of the form"},
      {"queue=1 000", "queue is \"1 000\", but must be a whole number"},
      {"core=4294967297", "core is \"4294967297\", above the limit of 32767"},
      {"core=-1", "core is \"-1\""},
      {"core=2.5", "core is \"2.5\""},
      {"core=", "core is \"\""},
      {"core=\nmax=2", "core is \"max=2\""},
      {"core=#2", "core is \"\""},
      {"core=4 ; note", "\"note\" is not of the form key=value; a comment after a setting starts"},
      {"core=4 ; was max=2", "lists the keys; a comment after a setting starts with \"#\""},
      {"core=4 ;core=2", "core is set twice; a comment after"},
      {"core=\n;2", "core is \"\""},
      {"max=0", "max is \"0\", but must be at least 1"},
      {"policy=1", "policy is \"1\", but must be abort, caller-runs,"},
      {"stall-watch=maybe", "stall-watch is \"maybe\", but must be on or off"},
      {"policy=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\xc3\xa9\xc3\xa9", "aaa...\", but must be abort"},
  };
  for (size_t i = 0; i < LENGTH(faults); i++) {
    char text[100];
    snprintf(text, sizeof text, "spares=3, %s", faults[i][0]);
    filch_executor_config config = defaults;
    cr_assert(is_invalid_for(filch_executor_config_parse(text, &config), faults[i][1]), "%s: %s",
              text, filch_last_error());
    cr_assert(are_equal(config, defaults));
  }
}

Test(settings, bad_arguments_are_named) {
  filch_executor_config config = {0};
  cr_assert(is_invalid_for(filch_executor_config_parse("", &config), "config.size"));
  cr_assert(is_invalid_for(filch_executor_config_parse(NULL, &config), "text is NULL"));
  cr_assert(is_invalid_for(filch_executor_config_parse("", NULL), "config is NULL"));
  cr_assert(is_invalid_for(filch_executor_apply_settings(NULL, "core=1"), "common executor"));
}

Test(settings, printing_cuts_the_text_like_snprintf) {
  filch_executor_config config = parsed(EXAMPLE);
  char whole[FILCH_SETTINGS_TEXT_SIZE];
  size_t length = filch_executor_config_print(&config, whole, sizeof whole);
  cr_assert_eq(strstr(whole, EXAMPLE ", "), whole);
  cr_assert_eq(length, strlen(whole));
  cr_assert_eq(filch_executor_config_print(&config, NULL, 0), length);
  for (size_t size = 1; size <= length + 1; size++) {
    char cut[sizeof whole];
    memset(cut, '#', sizeof cut);
    cr_assert_eq(filch_executor_config_print(&config, cut, size), length);
    cr_assert(strlen(cut) == size - 1 && memcmp(cut, whole, size - 1) == 0 && cut[size] == '#');
  }
  filch_executor_config_print(NULL, whole, sizeof whole);
  cr_assert_eq(strstr(whole, "core=auto, max=auto, queue=unbounded, keep-alive=60s"), whole);
}

// Of any magnitude, and often round.
static uint64_t any_up_to(uint64_t *random, uint64_t most) {
  uint64_t number = (random_next(random) >> random_below(random, 64)) % most;
  uint64_t unit = 1;
  for (unsigned zeros = random_below(random, 12); zeros > 0; zeros--) unit *= 10;
  return random_below(random, 8) == 0 ? most : number > unit ? number / unit * unit : number;
}

static unsigned any_size(uint64_t *random, unsigned least) {
  if (random_below(random, 8) == 0) return FILCH_AUTO_THREADS;
  return least + (unsigned)any_up_to(random, FILCH_MAX_WORKERS - least);
}

static filch_executor_config any_config(uint64_t *random) {
  filch_executor_config config = defaults;
  config.core_threads = any_size(random, 0);
  config.max_threads = any_size(random, 1);
  config.queue_capacity = any_up_to(random, SIZE_MAX);
  config.keep_alive_ns = (int64_t)any_up_to(random, INT64_MAX);
  config.policy = random_below(random, FILCH_POLICY_HANDLER + 1);
  config.wait_timeout_ns = (int64_t)any_up_to(random, INT64_MAX);
  config.core_threads_time_out = random_below(random, 2);
  config.grow_before_queueing = random_below(random, 2);
  config.cancel_delayed_on_shutdown = random_below(random, 2);
  config.keep_periodic_on_shutdown = random_below(random, 2);
  config.stall_watch = random_below(random, 2);
  config.max_spares = (unsigned)any_up_to(random, FILCH_MAX_WORKERS);
  return config;
}

// Shuffles the settings, and varies their case, spacing and separators.
static void retype(uint64_t *random, char *text, char *typed) {
  static const char *const separators[] = {",", ";", " ", "\n", "\r\n", " ,\n\t"};
  static const char *const equals[] = {"=", " = ", "\t=", "=\n"};
  char *settings[32];
  unsigned count = 0;
  for (char *rest, *next = strtok_r(text, ", ", &rest); next; next = strtok_r(NULL, ", ", &rest)) {
    settings[count++] = next;
  }
  while (count > 0) {
    unsigned pick = random_below(random, count);
    for (const char *at = settings[pick]; *at; at++) {
      if (*at == '=') {
        typed = stpcpy(typed, equals[random_below(random, LENGTH(equals))]);
      } else {
        *typed++ = (char)(random_below(random, 2) ? toupper(*at) : *at);
      }
    }
    typed = stpcpy(typed, separators[random_below(random, LENGTH(separators))]);
    settings[pick] = settings[--count];
  }
}

Test(settings, any_config_printed_and_retyped_turns_any_other_into_itself) {
  uint64_t random = random_seed(0);
  for (unsigned round = 0; round < scaled(20000); round++) {
    filch_executor_config original = any_config(&random), other = any_config(&random);
    char text[FILCH_SETTINGS_TEXT_SIZE], typed[2 * sizeof text];
    CHECK(filch_executor_config_print(&original, text, sizeof text) < sizeof text);
    CHECK_OK(filch_executor_config_parse(text, &other));
    CHECK(are_equal(other, original));

    other = any_config(&random);
    retype(&random, text, typed);
    CHECK_OK(filch_executor_config_parse(typed, &other));
    CHECK(are_equal(other, original));
  }
}

Test(settings, text_reconfigures_a_running_executor_wholly_or_not_at_all) {
  filch_executor *executor = executor_sized(1, 1, 5);
  cr_assert_eq(submit_held_probes(executor, 1, 3), 3);
  CHECK_OK(filch_executor_apply_settings(executor, "core=3\nmax=4\n"));
  await_probe_start(3);
  filch_executor_config before = config_in_force(executor);
  cr_assert(before.core_threads == 3 && before.max_threads == 4 && before.queue_capacity == 5);

  cr_assert(is_invalid_for(filch_executor_apply_settings(executor, "queue=9, max=2"), "max_thr"));
  cr_assert(is_invalid_for(filch_executor_apply_settings(executor, "queue=9, mix=5"), "mix"));
  cr_assert(is_invalid_for(filch_executor_apply_settings(executor, "policy=handler"), "hooks"));
  cr_assert(is_invalid_for(filch_executor_apply_settings(executor, NULL), "text is NULL"));
  cr_assert(are_equal(config_in_force(executor), before));
  finish_probes(executor);
}
