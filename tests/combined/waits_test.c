// An untimed get ends even on one thread, and running a task in place does not show.
#include <criterion/criterion.h>

#include "tests/combined/callers.h"
#include "tests/combined/pieces.h"

static filch_executor *executor;
static filch_pool *other_pool;

static void set_up(void) {
  executor = executor_sized(1, 1, FILCH_UNBOUNDED);
  other_pool = pool_of(1);
}

static void tear_down(void) {
  finish_probes(executor);
  CHECK_OK(filch_pool_destroy(other_pool));
  AWAIT(boxes_alive() == 0);
}

static void replace_executor(filch_executor_config config) {
  CHECK_OK(filch_executor_destroy(executor));
  executor = executor_from(config);
}

TestSuite(one_thread, .init = set_up, .fini = tear_down);

static int make_one(void *unused, void **result) {
  (void)unused;
  *result = box(1);
  return 0;
}

static filch_future *submit_boxing(int (*fn)(void *, void **), void *arg) {
  filch_future *future = NULL;
  filch_callable callable = {.fn = fn, .arg = arg, .destroy_result = box_destroy};
  CHECK_OK(filch_submit_callable(executor, &callable, &future));
  return future;
}

static int fulfil(void *promise, void **result) {
  CHECK_OK(filch_promise_complete(promise, box(1)));
  filch_promise_release(promise);
  return make_one(NULL, result);
}

// A task, and a promise that only that task fulfils.
static void make_pair(filch_future *pair[2], int place_of_task) {
  struct pending pending = pending_create();
  pair[!place_of_task] = pending.future;
  pair[place_of_task] = submit_boxing(fulfil, pending.promise);
}

static void get_a_task(void *unused) { consume(submit_boxing(make_one, unused)); }

static void get_through_stages(void *unused) {
  filch_stage_options on_executor = run_on(executor);
  filch_future *chain = submit_boxing(make_one, unused);
  CHECK_OK(filch_future_then(&chain, add_one, NULL, &on_executor));
  CHECK_OK(filch_future_then(&chain, add_one, NULL, &run_inline));
  CHECK_OK(filch_future_compose(&chain, follow, submit_boxing(make_one, unused), &on_executor));
  CHECK_OK(filch_future_then(&chain, add_one, NULL, &on_executor));
  consume(chain);
}

static void get_a_task_with_a_far_timeout(void *unused) {
  filch_future *future = submit_boxing(make_one, unused);
  CHECK_OK(filch_future_timeout(future, HOUR));
  consume(future);
}

static void get_a_combination(void *unused) {
  filch_stage_options on_executor = run_on(executor);
  for (int place = 0; place < 2; place++) {
    filch_future *pair[2];
    make_pair(pair, place);
    CHECK_OK(filch_future_combine(&pair[0], pair[1], add_both, unused, &on_executor));
    consume(pair[0]);
    filch_future_release(pair[1]);
  }
}

static void get_all_of(void *unused) {
  (void)unused;
  for (int place = 0; place < 2; place++) {
    filch_future *pair[2], *all = NULL;
    make_pair(pair, place);
    CHECK_OK(filch_future_all_of(pair, 2, &all));
    consume(all);
    consume(pair[0]);
    consume(pair[1]);
  }
}

static void get_any_of(void *unused) {
  filch_stage_options on_executor = run_on(executor);
  for (int place = 0; place < 2; place++) {
    filch_future *pair[2] = {submit_boxing(make_one, unused), submit_boxing(make_one, unused)},
                 *any = NULL;
    CHECK_OK(filch_future_then(&pair[place], add_one, NULL, &on_executor));
    CHECK_OK(filch_future_any_of(pair, 2, &any));
    consume(any);
    consume(pair[0]);
    consume(pair[1]);
  }
}

static int fail(void *unused, void **result) {
  (void)unused, (void)result;
  return 1;
}

static void invoke_any_after_a_failure(void *unused) {
  (void)unused;
  filch_callable tasks[] = {{.fn = fail}, {.fn = succeed}};
  CHECK_OK(filch_invoke_any(executor, tasks, LENGTH(tasks), FILCH_FOREVER, NULL, NULL));
}

static void (*waiter)(void *);

static void wait_in_range(size_t begin, size_t end, void *unused) {
  (void)begin, (void)end;
  waiter(unused);
}

// A loop of one iteration runs on its caller.
static void wait_in_a_loop_on(void *pool) { filch_for(pool, 0, 1, wait_in_range, NULL); }

static void wait_on_each_kind_of_thief(void *unused) {
  FOR_EACH_PIECE_KIND(kind) run_on_thief(kind, other_pool, waiter, unused);
}

static void check_ends_everywhere(void (*wait)(void *)) {
  waiter = wait;
  run_as_task(executor, wait, NULL);
  struct call timed = {.fn = wait};
  start_task_with_timeout(&timed, executor, HOUR);
  finish_task(&timed);
  run_as_task(executor, wait_in_a_loop_on, other_pool);
  run_as_task(executor, wait_on_each_kind_of_thief, NULL);
}

Test(one_thread, a_get_of_a_task_ends_in_any_piece) { check_ends_everywhere(get_a_task); }

Test(one_thread, a_get_through_stages_ends_in_any_piece) {
  check_ends_everywhere(get_through_stages);
}

Test(one_thread, a_get_of_a_task_with_a_far_timeout_ends_in_any_piece) {
  check_ends_everywhere(get_a_task_with_a_far_timeout);
}

Test(one_thread, a_get_of_a_task_combined_with_its_promise_ends_in_any_piece) {
  check_ends_everywhere(get_a_combination);
}

Test(one_thread, a_get_of_all_of_a_task_and_its_promise_ends_in_any_piece) {
  check_ends_everywhere(get_all_of);
}

Test(one_thread, a_get_of_any_of_ends_in_any_piece) { check_ends_everywhere(get_any_of); }

Test(one_thread, invoke_any_ends_in_any_piece) {
  check_ends_everywhere(invoke_any_after_a_failure);
}

TestSuite(nested_get, .init = set_up, .fini = tear_down);

Test(nested_get, it_ends_when_every_worker_is_in_a_loop_on_the_common_pool) {
  replace_executor(filch_preset_fixed(4));
  waiter = get_a_task;
  struct call tasks[64];
  cr_assert_eq(submit_held_probes(executor, 1, 4), 4);
  for (size_t i = 0; i < LENGTH(tasks); i++) {
    tasks[i] = (struct call){.fn = wait_in_a_loop_on, .arg = filch_common_pool()};
    start_task(&tasks[i], executor);
  }
  release_all_probes();
  for (size_t i = 0; i < LENGTH(tasks); i++) finish_task(&tasks[i]);
}

struct chain {
  filch_executor *executor;
  uintptr_t length;
};

static int add_one_to_previous(void *previous, void **result) {
  void *count = NULL;
  if (previous) CHECK_OK(filch_future_get(previous, FILCH_FOREVER, &count));
  filch_future_release(previous);
  *result = (void *)((uintptr_t)count + 1);
  return 0;
}

static void get_the_end_of_a_chain(void *arg) {
  const struct chain *chain = arg;
  filch_future *last = NULL;
  for (uintptr_t i = 0; i < chain->length; i++) {
    last = future_of_task(chain->executor, add_one_to_previous, last);
  }
  void *count = NULL;
  CHECK_OK(filch_future_get(last, FILCH_FOREVER, &count));
  CHECK((uintptr_t)count == chain->length);
  filch_future_release(last);
}

// Sanitizers make frames larger and threads far dearer, and one cannot record 65,536 frames.
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);
#define LONG_CHAIN (__sanitizer_get_current_allocated_bytes ? 5000 : 100000)

Test(nested_get, a_long_chain_fits_the_common_pools_stacks) {
  setenv("FILCH_PARALLELISM", "1", true);
  run_as_task(NULL, get_the_end_of_a_chain, &(struct chain){NULL, LONG_CHAIN});
}

Test(nested_get, a_long_chain_ends_on_one_thread) {
  run_as_task(executor, get_the_end_of_a_chain, &(struct chain){executor, LONG_CHAIN});
}

static void check_chain_ends_on_a_stack_of(size_t size) {
  filch_executor_config config = filch_preset_single();
  config.stack_size = size;
  replace_executor(config);
  struct chain chain = {executor, LONG_CHAIN};
  run_as_task(executor, get_the_end_of_a_chain, &chain);
}

Test(nested_get, a_long_chain_ends_on_the_smallest_stack) {
  check_chain_ends_on_a_stack_of(FILCH_MIN_STACK_SIZE);
}

Test(nested_get, a_long_chain_ends_on_a_stack_of_256_kib) {
  check_chain_ends_on_a_stack_of((size_t)256 << 10);
}

// One core thread, so that a task's submissions are queued, and spares that could take them.
static void set_up_with_spares(void) {
  set_up();
  filch_executor_config config = config_sized(1, 4, FILCH_UNBOUNDED);
  config.max_spares = 3;
  replace_executor(config);
}

TestSuite(thread_to_spare, .init = set_up_with_spares, .fini = tear_down);

static struct latch slow_started = {1}, slow_released = {1};

// A waiter that runs this itself cannot return, and so never releases it.
static int be_slow(void *released, void **result) {
  (void)result;
  if (!latch_is_open(&slow_started)) latch_arrive(&slow_started);
  filch_blocking_begin();
  latch_wait(released);
  filch_blocking_end();
  return 0;
}

static void hedge(void *released) {
  filch_callable replicas[] = {{.fn = be_slow, .arg = released}, {.fn = succeed}};
  CHECK_OK(filch_invoke_any(executor, replicas, LENGTH(replicas), FILCH_FOREVER, NULL, NULL));
  latch_arrive(released);
}

Test(thread_to_spare, invoke_any_returns_while_the_loser_runs) {
  run_as_task(executor, hedge, &slow_released);
}

Test(thread_to_spare, invoke_any_leaves_the_loser_to_an_idle_thread) {
  static struct latch released[20];
  replace_executor(config_sized(8, 8, FILCH_UNBOUNDED));
  cr_assert_eq(filch_executor_prestart(executor, 8), 8);
  for (size_t i = 0; i < LENGTH(released); i++) {
    await_all_idle(executor);
    released[i].count = 1;
    run_as_task(executor, hedge, &released[i]);
  }
}

static void race_with_any_of(void *released) {
  filch_future *replicas[2], *any = NULL;
  replicas[0] = future_of_task(executor, be_slow, released);
  replicas[1] = future_of_task(executor, succeed, NULL);
  CHECK_OK(filch_future_any_of(replicas, LENGTH(replicas), &any));
  consume(any);
  latch_arrive(released);
  for (size_t i = 0; i < LENGTH(replicas); i++) consume(replicas[i]);
}

Test(thread_to_spare, a_get_of_any_of_returns_while_the_loser_runs) {
  run_as_task(executor, race_with_any_of, &slow_released);
}

static void get_a_slow_task(filch_status expected, int64_t its_timeout) {
  filch_future *slow = future_of_task(executor, be_slow, &slow_released);
  if (its_timeout != FILCH_FOREVER) CHECK_OK(filch_future_timeout(slow, its_timeout));
  CHECK(filch_future_get(slow, FILCH_FOREVER, NULL) == expected);
  latch_arrive(&slow_released);
  filch_future_release(slow);
}

static void get_a_task_that_expires(void *unused) {
  (void)unused;
  get_a_slow_task(FILCH_EXPIRED, 20 * MILLISECOND);
}

Test(thread_to_spare, a_get_returns_when_the_future_expires_while_its_task_runs) {
  run_as_task(executor, get_a_task_that_expires, NULL);
}

static void get_until_interrupted(void *unused) {
  (void)unused;
  get_a_slow_task(FILCH_INTERRUPTED, FILCH_FOREVER);
}

Test(thread_to_spare, a_get_returns_when_the_waiter_expires_while_the_task_runs) {
  struct call task = {.fn = get_until_interrupted};
  start_task_with_timeout(&task, executor, HOUR);
  latch_wait(&slow_started);
  CHECK_OK(filch_future_timeout(task.future, 0));
  finish_task(&task);
}
