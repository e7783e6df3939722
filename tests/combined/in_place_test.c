// A task or stage that borrows another task's thread shares nothing else with that host.
#include <criterion/criterion.h>

#include "tests/combined/callers.h"
#include "tests/combined/float_mode.h"
#include "tests/combined/pieces.h"

static filch_executor *executor, *full;
static struct call host;
static pthread_t hosts_thread;
static filch_group *hosts_group;

static void set_up(void) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  full = executor_with_policy(1, 0, FILCH_POLICY_CALLER_RUNS);
  occupy_worker(full, 'A');
}

static void tear_down(void) {
  finish_probes(full);
  finish_probes(executor);
}

TestSuite(guest, .init = set_up, .fini = tear_down);

static struct view {
  bool has_looked, flag, sleep_ended_early, group_stopped, new_group_stopped;
  unsigned mode;
} of_guest, of_host;

static struct view look(void) {
  filch_group *made = group_on(NULL);
  struct view view = {.has_looked = true,
                      .flag = filch_is_interrupted(),
                      .sleep_ended_early = filch_sleep(MICROSECOND) == FILCH_INTERRUPTED,
                      .group_stopped = filch_group_is_stopped(NULL),
                      .new_group_stopped = filch_group_is_stopped(made),
                      .mode = float_mode()};
  CHECK_OK(filch_group_destroy(made));
  return view;
}

static void cancel_host(void) { CHECK_OK(filch_future_cancel(host.future, true, NULL)); }

static void stop_hosts_executor(void) {
  CHECK_OK(filch_executor_shutdown_now(executor, NULL, NULL));
}

static void (*raise_hosts_flag)(void), (*invite_guest)(void);

static void be_guest(void *unused) {
  (void)unused;
  CHECK(pthread_equal(pthread_self(), hosts_thread));
  raise_hosts_flag();
  filch_group_cancel(hosts_group);
  of_guest = look();
  set_float_mode(DOWNWARD);
}

static int guest_task(void *unused, void **result) {
  (void)result;
  be_guest(unused);
  return 0;
}

static int guest_stage(void *unused, void *value, void **result) {
  (void)value;
  return guest_task(unused, result);
}

static int be_host(void *unused) {
  (void)unused;
  hosts_thread = pthread_self();
  invite_guest();
  of_host = look();
  return 0;
}

static void host_in_a_group_in_an_odd_mode(void *unused) {
  set_float_mode(ODD_MODE);
  hosts_group = group_on(NULL);
  CHECK_OK(filch_group_spawn(hosts_group, be_host, unused));
  CHECK_OK(filch_group_destroy(hosts_group));
  set_float_mode(DEFAULT_MODE);
}

static void check_contexts_are_apart(void (*invite)(void), void (*raise_flag)(void)) {
  invite_guest = invite;
  raise_hosts_flag = raise_flag;
  host.fn = host_in_a_group_in_an_odd_mode;
  start_task(&host, executor);
  finish_task(&host);
  cr_assert(of_guest.has_looked);
  cr_expect_not(of_guest.flag || of_guest.sleep_ended_early, "the guest saw the host's flag");
  cr_expect_not(of_guest.group_stopped || of_guest.new_group_stopped, "the guest saw its group");
  cr_expect_eq(of_guest.mode, DEFAULT_MODE, "the guest saw the host's mode");
  cr_expect(of_host.flag && of_host.sleep_ended_early, "the host lost its flag");
  cr_expect(of_host.group_stopped && of_host.new_group_stopped, "the host lost its group");
  cr_expect_eq(of_host.mode, ODD_MODE, "the host lost its mode");
}

static filch_future *stage_with(int (*fn)(void *, void *, void **),
                                const filch_stage_options *options) {
  filch_future *chain = future_of_number(0);
  CHECK_OK(filch_future_then(&chain, fn, NULL, options));
  return chain;
}

static filch_future *guest_stage_on(filch_executor *where) {
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.executor = where;
  return stage_with(guest_stage, &options);
}

static void get_a_task(void) { consume(future_of_task(executor, guest_task, NULL)); }

static void get_a_stage(void) { consume(guest_stage_on(executor)); }

static void add_an_inline_stage(void) { consume(stage_with(guest_stage, &inline_plain)); }

static void submit_to_full(void) { consume(future_of_task(full, guest_task, NULL)); }

static void execute_on_full(void) { CHECK_OK(filch_execute(full, be_guest, NULL)); }

static void add_a_stage_on_full(void) { consume(guest_stage_on(full)); }

Test(guest, a_task_run_by_a_get_has_its_own_context) {
  check_contexts_are_apart(get_a_task, cancel_host);
}

Test(guest, a_stage_run_by_a_get_has_its_own_context) {
  check_contexts_are_apart(get_a_stage, cancel_host);
}

Test(guest, an_inline_stage_has_its_own_context) {
  check_contexts_are_apart(add_an_inline_stage, cancel_host);
}

Test(guest, a_task_that_the_caller_runs_has_its_own_context) {
  check_contexts_are_apart(submit_to_full, cancel_host);
}

Test(guest, a_task_without_a_future_that_the_caller_runs_has_its_own_context) {
  check_contexts_are_apart(execute_on_full, cancel_host);
}

Test(guest, a_stage_that_the_caller_runs_has_its_own_context) {
  check_contexts_are_apart(add_a_stage_on_full, cancel_host);
}

Test(guest, an_inline_stage_does_not_see_shutdown_now_of_its_hosts_executor) {
  check_contexts_are_apart(add_an_inline_stage, stop_hosts_executor);
}

Test(guest, a_task_that_the_caller_runs_does_not_see_shutdown_now_of_its_hosts_executor) {
  check_contexts_are_apart(submit_to_full, stop_hosts_executor);
}

// A client's request, which is a group, needs a load that other clients share.

enum { PARTS = 100 };

static filch_group *request;
static atomic_int parts_loaded;
static struct latch request_ended = {1};

static int load_part(void *unused) {
  (void)unused;
  if (parts_loaded++ == 0) filch_group_cancel(request);
  return 0;
}

static int load(void *unused, void **result) {
  (void)result;
  filch_group *parts = group_on(NULL);
  for (int i = 0; i < PARTS; i++) filch_group_spawn(parts, load_part, unused);
  CHECK_OK(filch_group_destroy(parts));
  return 0;
}

static int load_in_stage(void *unused, void *value, void **result) {
  (void)value;
  return load(unused, result);
}

static int need_load_as_task(void *unused) {
  consume(future_of_task(NULL, load, unused));
  latch_arrive(&request_ended);
  return 0;
}

static int need_load_as_stage(void *unused) {
  (void)unused;
  consume(stage_with(load_in_stage, &inline_plain));
  latch_arrive(&request_ended);
  return 0;
}

static int parts_loaded_for(int (*client)(void *)) {
  setenv("FILCH_PARALLELISM", "1", true);
  request = group_on(NULL);
  CHECK_OK(filch_group_spawn(request, client, NULL));
  latch_wait(&request_ended);
  CHECK_OK(filch_group_destroy(request));
  return parts_loaded;
}

Test(shared_load, cancelling_the_group_that_gets_it_does_not_stop_it) {
  cr_assert_eq(parts_loaded_for(need_load_as_task), PARTS);
}

Test(shared_load, cancelling_the_group_that_runs_it_inline_does_not_stop_it) {
  cr_assert_eq(parts_loaded_for(need_load_as_stage), PARTS);
}
