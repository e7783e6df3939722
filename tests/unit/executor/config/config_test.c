// Presets, what a config does to the threads, and what is wrong with a bad config or argument.
#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "tests/support/probes.h"
#include "tests/support/threads.h"

static void check_makes(const filch_executor_config *config, unsigned core, unsigned most,
                        size_t capacity, int64_t keep_alive_ns) {
  filch_executor *executor = NULL;
  CHECK_OK(filch_executor_create(config, &executor));
  filch_executor_config made = config_in_force(executor);
  cr_assert_eq(made.core_threads, core);
  cr_assert_eq(made.max_threads, most);
  cr_assert_eq(made.queue_capacity, capacity);
  cr_assert_eq(made.keep_alive_ns, keep_alive_ns);
  cr_assert_eq(made.policy, FILCH_POLICY_ABORT);
  cr_assert_eq(made.stack_size, FILCH_DEFAULT_STACK_SIZE);
  CHECK_OK(filch_executor_destroy(executor));
}

Test(executor_config, the_defaults_and_the_presets_have_their_documented_sizes) {
  check_makes(NULL, filch_cpu_count(), filch_cpu_count(), FILCH_UNBOUNDED, 60 * SECOND);
  filch_executor_config configs[] = {filch_preset_cached(), filch_preset_fixed(3),
                                     filch_preset_single(), filch_preset_scheduled(2),
                                     config_sized(FILCH_AUTO_THREADS, 1, 5)};
  check_makes(&configs[0], 0, FILCH_MAX_WORKERS, 0, 60 * SECOND);
  check_makes(&configs[1], 3, 3, FILCH_UNBOUNDED, 0);
  check_makes(&configs[2], 1, 1, FILCH_UNBOUNDED, 0);
  check_makes(&configs[3], 2, 2, FILCH_UNBOUNDED, 10 * MILLISECOND);
  check_makes(&configs[4], 1, 1, 5, 60 * SECOND);
}

static bool has_sizes(filch_executor *executor, unsigned core, unsigned most) {
  filch_executor_config config = config_in_force(executor);
  return config.core_threads == core && config.max_threads == most;
}

Test(executor_config, the_scheduled_presets_core_changes_by_itself) {
  filch_executor *executor = executor_from(filch_preset_scheduled(1));
  cr_assert_eq(submit_held_probes(executor, 1, 6), 6);
  filch_executor_config config = config_in_force(executor);
  for (config.core_threads = 2; config.core_threads <= 3; config.core_threads++) {
    CHECK_OK(filch_executor_reconfigure(executor, &config));
    cr_assert(has_sizes(executor, config.core_threads, config.core_threads));
  }
  CHECK_OK(filch_executor_apply_settings(executor, "core=4"));
  await_probe_start(4);
  cr_assert_eq(counters_of(executor).threads, 4);
  CHECK_OK(filch_executor_apply_settings(executor, "core=0"));
  cr_assert(has_sizes(executor, 0, 4));
  CHECK_OK(filch_executor_apply_settings(executor, "core=2, max=2"));
  CHECK_OK(filch_executor_apply_settings(executor, "core=5"));
  cr_assert(has_sizes(executor, 5, 5));
  finish_probes(executor);
}

Test(executor_config, a_maximum_neither_falls_with_the_core_nor_rises_once_it_is_set) {
  filch_executor *executor = executor_from(filch_preset_scheduled(4));
  cr_assert_eq(filch_executor_apply_settings(executor, "core=5, max=4"), FILCH_INVALID);
  CHECK_OK(filch_executor_apply_settings(executor, "core=3, queue=10"));
  cr_assert(has_sizes(executor, 3, 4));
  CHECK_OK(filch_executor_apply_settings(executor, "core=2, max=4, queue=unbounded"));
  CHECK_OK(filch_executor_apply_settings(executor, "core=1"));
  cr_assert(has_sizes(executor, 1, 4));
  cr_assert_eq(filch_executor_apply_settings(executor, "core=5"), FILCH_INVALID);
  CHECK_OK(filch_executor_destroy(executor));

  executor = executor_from(filch_preset_fixed(2));
  cr_assert_eq(filch_executor_apply_settings(executor, "core=3"), FILCH_INVALID);
  CHECK_OK(filch_executor_destroy(executor));
}

Test(executor_config, a_new_name_reaches_running_and_later_threads) {
  filch_executor *executor = executor_from(filch_preset_fixed(3));
  occupy_worker(executor, 'A');
  cr_assert_str_eq(probes['A'].thread, "filch-exec-1");
  char name[] = "a-very-long-prefix";
  filch_executor_config config = config_in_force(executor);
  config.name = name;
  CHECK_OK(filch_executor_reconfigure(executor, &config));
  name[0] = '!';
  cr_assert_eq(thread_count("a-very-long-p-1"), 1);
  resize_executor(executor, 2, 2);
  complete_probe(executor, 'B');
  cr_assert_str_eq(probes['B'].thread, "a-very-long-p-2");
  finish_probes(executor);
}

struct traits {
  size_t stack_size;
  cpu_set_t cpus;
};

static void read_traits(void *arg) {
  struct traits *traits = arg;
  pthread_attr_t attributes;
  CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
  CHECK(pthread_attr_getstacksize(&attributes, &traits->stack_size) == 0);
  pthread_attr_destroy(&attributes);
  CHECK(sched_getaffinity(0, sizeof traits->cpus, &traits->cpus) == 0);
}

Test(executor_config, threads_get_the_stack_size_and_the_cpus) {
  unsigned cpu = (unsigned)sched_getcpu(), cpus[] = {cpu};
  filch_executor_config config = config_sized(1, 1, 0);
  config.stack_size = 3 * FILCH_DEFAULT_STACK_SIZE;
  config.cpus = cpus;
  config.cpu_count = LENGTH(cpus);
  filch_executor *executor = executor_from(config);
  cr_assert_eq(filch_executor_reconfigure(executor, &config), FILCH_OK, "repeating is no change");
  cpus[0]++;
  struct traits traits;
  CHECK_OK(filch_execute(executor, read_traits, &traits));
  finish_probes(executor);
  cr_assert_eq(traits.stack_size / FILCH_DEFAULT_STACK_SIZE, 3);
  cr_assert(CPU_COUNT(&traits.cpus) == 1 && CPU_ISSET(cpu, &traits.cpus));
}

static void check_invalid(filch_status status, const char *message) {
  cr_assert_eq(status, FILCH_INVALID, "%s", message);
  cr_assert_not_null(strstr(filch_last_error(), message), "%s", filch_last_error());
}

static filch_executor *running;

static void start_running(void) {
  running = executor_sized(2, 4, 1);
  cr_assert_eq(submit_held_probes(running, 1, 2), 2);
}

// Each bad config also differs from the running one in fields that are valid.
static void check_running_is_unchanged(void) {
  filch_executor_config config = config_in_force(running);
  cr_assert(config.core_threads == 2 && config.max_threads == 4 && config.queue_capacity == 1);
  cr_assert(config.keep_alive_ns == 60 * SECOND && config.policy == FILCH_POLICY_ABORT);
  cr_assert_eq(submit_held_probes(running, 3, 9), 3);
  AWAIT(thread_count(WORKER_NAME) == 4);
  finish_probes(running);
}

static filch_executor_config another_config(void) {
  filch_executor_config config = config_sized(3, 6, 9);
  config.name = "other";
  config.policy = FILCH_POLICY_DISCARD;
  return config;
}

static void check_refused(const filch_executor_config *config, const char *message) {
  filch_executor *made = NULL;
  check_invalid(filch_executor_create(config, &made), message);
  cr_assert_null(made);
  check_invalid(filch_executor_reconfigure(running, config), message);
}

#define CHECK_REFUSED(change, message)               \
  {                                                  \
    filch_executor_config config = another_config(); \
    change;                                          \
    check_refused(&config, message);                 \
  }

Test(executor_config, a_bad_one_names_its_field_and_leaves_a_running_executor_as_it_was) {
  static const unsigned absent_cpu[] = {0, 100000};
  static const filch_executor_hooks blank_hooks;
  char long_name[FILCH_MAX_NAME_LENGTH + 2] = "";
  memset(long_name, 'x', sizeof long_name - 1);
  start_running();
  CHECK_REFUSED(config.size = 0, "start from FILCH_EXECUTOR_CONFIG_INIT")
  CHECK_REFUSED(config.core_threads = -1U, "config.core_threads is 4294967295, above the limit")
  CHECK_REFUSED(config.core_threads = 8, "config.core_threads is 8, above config.max_threads")
  CHECK_REFUSED(config.max_threads = 2, "above config.max_threads, which is 2")
  CHECK_REFUSED(config.max_threads = 0, "config.max_threads is 0")
  CHECK_REFUSED(config.max_threads = FILCH_MAX_WORKERS + 1, "config.max_threads is 32768")
  CHECK_REFUSED(config.keep_alive_ns = -1, "config.keep_alive_ns is negative")
  CHECK_REFUSED((config.keep_alive_ns = 0, config.core_threads_time_out = true),
                "config.keep_alive_ns must be above 0 with config.core_threads_time_out")
  CHECK_REFUSED(config.wait_timeout_ns = -1, "config.wait_timeout_ns is negative")
  CHECK_REFUSED(config.policy = (filch_policy)99, "config.policy is 99")
  CHECK_REFUSED(config.policy = FILCH_POLICY_HANDLER, "config.hooks has no `rejected`")
  CHECK_REFUSED(config.max_spares = FILCH_MAX_WORKERS + 1, "config.max_spares is 32768")
  CHECK_REFUSED(config.name = long_name, "config.name is longer than 63 bytes")
  CHECK_REFUSED(config.stack_size = 1, "config.stack_size is 1")
  CHECK_REFUSED(config.stack_size = FILCH_MAX_STACK_SIZE + 1, "config.stack_size is 1073741825")
  CHECK_REFUSED(config.cpu_count = 1, "config.cpus and config.cpu_count")
  CHECK_REFUSED(config.cpus = absent_cpu, "config.cpus and config.cpu_count")
  CHECK_REFUSED((config.cpus = absent_cpu, config.cpu_count = 2), "config.cpus[1] is 100000")
  CHECK_REFUSED(config.hooks = &blank_hooks, "config.hooks.size is 0")
  check_running_is_unchanged();
}

Test(executor_config, the_stack_size_the_cpus_and_the_hooks_cannot_change) {
  static const unsigned cpus[] = {0};
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.terminated = do_nothing;
  filch_executor_config configs[] = {another_config(), another_config(), another_config()};
  configs[0].stack_size = 2 * FILCH_DEFAULT_STACK_SIZE;
  configs[1].cpus = cpus;
  configs[1].cpu_count = LENGTH(cpus);
  configs[2].hooks = &hooks;
  start_running();
  check_invalid(filch_executor_reconfigure(running, &configs[0]), "config.stack_size cannot");
  check_invalid(filch_executor_reconfigure(running, &configs[1]), "config.cpus cannot change");
  check_invalid(filch_executor_reconfigure(running, &configs[2]), "config.hooks cannot change");
  check_running_is_unchanged();
}

Test(executor_config, a_bad_argument_is_named) {
  filch_executor_config blank_config = {0};
  filch_executor_counters blank_counters = {0};
  filch_callable tasks[] = {probe_callable('A'), {0}};
  filch_future *futures[2];
  size_t accepted = 1;
  start_running();
  check_invalid(filch_executor_create(NULL, NULL), "executor is NULL");
  check_invalid(filch_executor_reconfigure(running, NULL), "config is NULL");
  check_invalid(filch_executor_get_config(running, NULL), "config is NULL");
  check_invalid(filch_executor_get_config(running, &blank_config), "config.size is 0");
  check_invalid(filch_executor_get_counters(running, NULL), "counters is NULL");
  check_invalid(filch_executor_get_counters(running, &blank_counters), "counters.size is 0");
  check_invalid(filch_execute(running, NULL, NULL), "fn is NULL");
  check_invalid(filch_execute_batch(running, NULL, NULL, 0, NULL), "fn is NULL");
  check_invalid(filch_execute_batch(running, do_nothing, NULL, 1, &accepted), "args is NULL");
  cr_assert_eq(accepted, 0);
  check_invalid(filch_submit(running, NULL, NULL, NULL), "fn is NULL");
  check_invalid(filch_submit_callable(running, NULL, NULL), "callable is NULL");
  check_invalid(filch_invoke_all(running, tasks, 1, 0, NULL), "futures is NULL");
  check_invalid(filch_invoke_all(running, tasks, 2, 0, futures), "tasks[1].fn is NULL");
  check_invalid(filch_invoke_any(running, NULL, 1, 0, NULL, NULL), "tasks is NULL");
  check_invalid(filch_future_get(NULL, 0, NULL), "future is NULL");
  check_invalid(filch_future_cancel(NULL, true, NULL), "future is NULL");
  cr_assert_eq(probes['A'].cleanups, 0);
  check_running_is_unchanged();
}
