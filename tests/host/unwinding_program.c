// What an unwinder meets in each kind of function that the library calls on its caller's stack.
// Exceptions are raised as C++ raises them, but only as far as the search for a handler.
#include <execinfo.h>
#include <unwind.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

static void (*probe)(void);
static unsigned probes;
static bool has_reached_caller;
static void *callers_return_address;

__attribute__((used)) static _Unwind_Reason_Code callers_personality(void) {
  has_reached_caller = true;
  return _URC_FATAL_PHASE1_ERROR;
}

// Stands for a caller with a `catch`.
__attribute__((noinline)) static void expect_probes(unsigned count, void (*call)(void)) {
  probes = 0;
  callers_return_address = __builtin_return_address(0);
  call();
  __asm__ volatile(".cfi_personality 0x1b, callers_personality");
  CHECK(probes >= count);
}

static bool exception_reaches_caller(void) {
  has_reached_caller = false;
  _Unwind_RaiseException(&(struct _Unwind_Exception){0});
  return has_reached_caller;
}

static void expect_exception_to_stop(void) { CHECK(!exception_reaches_caller()); }
static void expect_exception_to_arrive(void) { CHECK(exception_reaches_caller()); }

static void expect_whole_backtrace(void) {
  void *frames[256];
  int count = backtrace(frames, LENGTH(frames));
  while (count > 0 && frames[count - 1] != callers_return_address) count--;
  CHECK(count > 0);
}

static void look(void) {
  probe();
  probes++;
}

static void plain(void *arg) { (void)arg, look(); }
static int member(void *arg) { return (void)arg, look(), 0; }
static int callable(void *arg, void **result) { return (void)arg, (void)result, look(), 0; }
static int stage(void *arg, void *value, void **result) {
  return callable(arg ? arg : value, result);
}
static void range(size_t begin, size_t end, void *ctx) { (void)begin, (void)end, plain(ctx); }
static void tile(const filch_area *area, void *ctx) { (void)area, plain(ctx); }
static void fold(size_t begin, size_t end, void *value, void *ctx) {
  (void)value, range(begin, end, ctx);
}
static void combine(void *left, const void *right, void *ctx) {
  (void)left, (void)right, plain(ctx);
}
static void visit(void *user, const filch_metrics *metrics) { (void)metrics, plain(user); }
static void report(void *user, const filch_task_view *task) { (void)task, plain(user); }
static void *capture(void *user) { return look(), user; }
static void release(void *user, void *context) { (void)context, plain(user); }

static int compare(const void *a, const void *b, void *arg) {
  plain(arg);
  return *(const int *)a - *(const int *)b;
}

static filch_policy rejected(void *user, const filch_task_view *task) {
  report(user, task);
  return FILCH_POLICY_DISCARD;
}

static void dropped(void *user, const filch_task_view *task, filch_status reason) {
  (void)reason, report(user, task);
}

FILCH_TASK(void, descend, (int, depth)) {
  look();
  if (depth == 0) return;
  FILCH_FORK(rest, descend, depth - 1);
  FILCH_JOIN(rest);
}

static void in_tasks(void) { FILCH_RUN(NULL, descend, 2); }
static void in_join(void) { filch_join(NULL, plain, NULL, plain, NULL); }
static void in_half_a_join(void) { filch_join(NULL, NULL, NULL, plain, NULL); }
static void in_metrics(void) { CHECK(filch_metrics_each(visit, NULL) == FILCH_OK); }

static void in_loops(void) {
  filch_loop_options polled = FILCH_LOOP_OPTIONS_INIT;
  polled.stop_on_cancel = true;
  filch_for(NULL, 0, 1, range, NULL);
  filch_for(NULL, 0, 20, range, NULL);
  CHECK(filch_for_with(NULL, 0, 20, range, NULL, &polled) == FILCH_OK);
  CHECK(filch_for_tiles(NULL, (filch_area){0, 4, 0, 4}, 2, 2, tile, NULL, NULL) == FILCH_OK);
}

static void in_reductions(void) {
  int zero = 0, total;
  filch_reducer reducer = {sizeof zero, &zero, fold, combine};
  for (size_t count = 1; count <= 64; count *= 64) {
    CHECK(filch_reduce(NULL, 0, count, &reducer, NULL, &total, NULL) == FILCH_OK);
    CHECK(filch_scan(NULL, 0, count, &reducer, fold, NULL, &total, NULL) == FILCH_OK);
  }
}

// The smallest are sorted outside the pool.
static void in_sorts(void) {
  int items[300];
  for (size_t count = 3; count <= LENGTH(items); count *= 10) {
    for (size_t i = 0; i < count; i++) items[i] = (int)(i * 7 % 11);
    filch_qsort_r(items, count, sizeof *items, compare, NULL);
  }
}

static void in_group(void) {
  filch_group_config config = FILCH_GROUP_CONFIG_INIT;
  config.on_drop = plain;
  filch_group *group;
  CHECK(filch_group_create(NULL, &config, &group) == FILCH_OK);
  CHECK(filch_group_spawn(group, member, NULL) == FILCH_OK);
  CHECK(filch_group_wait(group, NULL) == FILCH_OK);
  CHECK(filch_group_spawn(group, member, NULL) == FILCH_OK);
  filch_group_cancel(group);
  CHECK(filch_group_wait(group, NULL) == FILCH_CANCELLED);
  CHECK(filch_group_destroy(group) == FILCH_OK);
}

// Two stages, a cleanup, and the destructor of the promise's value.
static void in_inline_stages(void) {
  filch_promise *promise;
  filch_future *chain;
  CHECK(filch_promise_create(plain, &promise, &chain) == FILCH_OK);
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = true;
  CHECK(filch_future_then(&chain, stage, NULL, &options) == FILCH_OK);
  CHECK(filch_promise_complete(promise, &options) == FILCH_OK);
  filch_promise_release(promise);
  options.cleanup = plain;
  CHECK(filch_future_then(&chain, stage, NULL, &options) == FILCH_OK);
  filch_future_release(chain);
}

static struct latch may_go_on;

// Its only thread is busy until `finish`.
static filch_executor *busy_executor(size_t capacity, filch_policy policy) {
  filch_executor_config config = filch_preset_single();
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.rejected = rejected;
  hooks.dropped = dropped;
  config.hooks = &hooks;
  config.queue_capacity = capacity;
  config.policy = policy;
  filch_executor *executor;
  atomic_store(&may_go_on.count, 1);
  CHECK(filch_executor_create(&config, &executor) == FILCH_OK);
  CHECK(filch_execute(executor, latch_wait, &may_go_on) == FILCH_OK);
  return executor;
}

static void finish(filch_executor *executor) {
  latch_arrive(&may_go_on);
  CHECK(filch_executor_destroy(executor) == FILCH_OK);
}

static void submit_to(filch_executor *executor, bool cancels) {
  filch_future *future;
  CHECK(filch_submit_callable(executor, &(filch_callable){callable, NULL, plain, NULL}, &future) ==
        FILCH_OK);
  if (cancels) CHECK(filch_future_cancel(future, false, NULL) == FILCH_OK);
  filch_future_release(future);
}

static void in_caller_runs(void) {
  filch_executor *executor = busy_executor(0, FILCH_POLICY_CALLER_RUNS);
  CHECK(filch_execute(executor, plain, NULL) == FILCH_OK);
  submit_to(executor, false);
  finish(executor);
}

static void in_rejection(void) {
  filch_executor *executor = busy_executor(0, FILCH_POLICY_HANDLER);
  submit_to(executor, false);
  finish(executor);
}

static void in_cancel_and_shutdown(void) {
  filch_executor *executor = busy_executor(8, FILCH_POLICY_ABORT);
  submit_to(executor, true);
  CHECK(filch_execute(executor, plain, NULL) == FILCH_OK);
  CHECK(filch_executor_shutdown_now(executor, report, NULL) == FILCH_OK);
  finish(executor);
}

// The executor never has a thread, so its hooks are left to the caller.
static void in_hooks(void) {
  filch_executor_config config = filch_preset_single();
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.capture = capture;
  hooks.release = release;
  hooks.terminated = plain;
  config.hooks = &hooks;
  filch_executor *executor;
  CHECK(filch_executor_create(&config, &executor) == FILCH_OK);
  CHECK(filch_executor_shutdown(executor) == FILCH_OK);
  CHECK(filch_execute(executor, plain, NULL) == FILCH_SHUT_DOWN);
  CHECK(filch_executor_destroy(executor) == FILCH_OK);
}

static filch_executor *own_executor;

static void in_place(void) {
  filch_future *future;
  CHECK(filch_submit(own_executor, callable, NULL, &future) == FILCH_OK);
  CHECK(filch_future_get(future, FILCH_FOREVER, NULL) == FILCH_OK);
  filch_future_release(future);
}

static void probe_in_place(void *unused) { (void)unused, expect_probes(1, in_place); }

static void probe_calls(void *unused) {
  (void)unused;
  expect_probes(3, in_tasks);
  expect_probes(2, in_join);
  expect_probes(1, in_half_a_join);
  expect_probes(4, in_loops);
  expect_probes(6, in_reductions);
  expect_probes(300, in_sorts);
  expect_probes(2, in_group);
  expect_probes(4, in_inline_stages);
  expect_probes(3, in_caller_runs);
  expect_probes(3, in_rejection);
  expect_probes(3, in_cancel_and_shutdown);
  expect_probes(1, in_hooks);
  expect_probes(1, in_metrics);
}

// Calls from inside a job take shorter ways.
static void probe_everywhere(void (*with)(void)) {
  probe = with;
  hold_the_common_pool();
  probe_calls(NULL);
  filch_join(NULL, probe_calls, NULL, do_nothing, NULL);
  own_executor = executor_of(1);
  run_on(own_executor, probe_in_place, NULL);
  CHECK(filch_executor_destroy(own_executor) == FILCH_OK);
}

SCENARIO(no_exception_passes_the_library) {
  probe = expect_exception_to_arrive;
  expect_probes(1, look);
  probe_everywhere(expect_exception_to_stop);
}

SCENARIO(backtraces_pass_the_library) { probe_everywhere(expect_whole_backtrace); }
